package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"paws/llm"
)

const checkAddress = "Check the profile's base_url; most end in /v1."

// Classify explains a response whose status is not 2xx. The body outranks the status.
func Classify(status int, header http.Header, body []byte) *llm.Error {
	c := readComplaint(body)
	failure := c.classify(status)
	failure.Reason += fmt.Sprintf(" (HTTP %d)", status)
	// A tool call is found unreadable only after the model has run.
	failure.Unbilled = status < 500 && !c.hasCode("tool_use_failed") || c.overloaded(status)
	failure.RetryAfter = cmp.Or(retryAfter(header), c.retryDelay())
	switch advice := header.Get("X-Should-Retry"); {
	case advice == "true" && failure.Class == llm.Fatal:
		failure.Class = llm.Retry
	case advice == "false" && failure.Class == llm.Retry:
		failure.Class = llm.Fatal
	}
	return failure
}

// ClassifyEvent explains an error that arrived after HTTP 200, when work may have been billed.
func ClassifyEvent(data []byte) *llm.Error {
	c := readComplaint(data)
	status, _ := strconv.Atoi(string(bytes.Trim(c.Code, `"`)))
	if status < 400 || status > 599 {
		status = http.StatusInternalServerError
		if c.hasCode("invalid_request_error", "invalid_prompt") && !c.hasCode("tool_use_failed") {
			status = http.StatusBadRequest
		}
	}
	failure := c.classify(status)
	failure.RetryAfter = c.retryDelay()
	return failure
}

// complaint is an error in any provider's shape.
type complaint struct {
	Message json.RawMessage `json:"message"`
	Code    json.RawMessage `json:"code"`
	Type    string          `json:"type"`
	Details json.RawMessage `json:"details"`
	Detail  json.RawMessage `json:"detail"`
	Msg     string          `json:"msg"`
	Error   json.RawMessage `json:"error"`

	message string
	codes   string // lower case
}

func readComplaint(body []byte) complaint {
	c := unwrap(body[:min(len(body), maxErrorBody)], 5)
	c.codes = strings.ToLower(string(c.Code) + " " + c.Type + " " + string(c.Details))
	return c
}

// unwrap digs out the innermost message. It leaves other fields behind, since they may quote the request.
func unwrap(body []byte, depth int) (c complaint) {
	var list []json.RawMessage
	switch {
	case depth == 0, json.Unmarshal(body, &c.message) == nil:
		return c
	case !json.Valid(body):
		return complaint{message: string(body)}
	case json.Unmarshal(body, &list) == nil && len(list) > 0:
		return unwrap(list[0], depth-1)
	}
	_ = json.Unmarshal(body, &c) // a field of another type is skipped
	c.message = c.Msg
	for _, field := range [...]json.RawMessage{c.Detail, c.Message, c.Error} {
		inner := unwrap(field, depth-1)
		c.message, c.Type = cmp.Or(inner.message, c.message), cmp.Or(inner.Type, c.Type)
		if inner.Code != nil {
			c.Code = inner.Code
		}
		if inner.Details != nil {
			c.Details = inner.Details
		}
	}
	return c
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

func (c complaint) hasCode(codes ...string) bool { return containsAny(c.codes, codes...) }

func (c complaint) says(phrases ...string) bool {
	return containsAny(strings.ToLower(c.message), phrases...)
}

func (c complaint) classify(status int) *llm.Error {
	failure := &llm.Error{Class: llm.Retry, Detail: c.message}
	switch {
	case c.outOfQuota(status):
		failure.Class, failure.Reason = llm.Quota, "the provider account is out of credit or over its limit"
	case c.overflows(status):
		failure.Class, failure.Reason = llm.Overflow, "the conversation is too long for the model"
	case status == http.StatusUnauthorized, c.hasCode("invalid_api_key", "api_key_invalid", "authentication_error"),
		c.says("api key not valid", "incorrect api key"):
		failure.Class, failure.Reason = llm.Auth, "the provider does not accept the API key"
	case status == http.StatusForbidden:
		failure.Class, failure.Reason = llm.Auth, "the provider denies access"
	case c.says("does not support tools", "requires --jinja", "--enable-auto-tool-choice", "that support tool use"):
		failure.Class, failure.Reason = llm.Fatal, "the model or its server has no tool calling"
		failure.Remedy = "Set native_tools: false in the profile."
	case c.throttled(status):
		failure.Reason = "the provider is limiting the rate of requests"
	case c.overloaded(status):
		failure.Reason = "the provider is overloaded"
	case status >= 500, status == http.StatusRequestTimeout, status == http.StatusConflict:
		failure.Reason = "the provider had an error"
	case c.hasCode("tool_use_failed"):
		failure.Reason = "the model wrote a tool call that the provider cannot read"
	case status < 400:
		failure.Class, failure.Reason = llm.Fatal, "the provider redirects to another address"
		failure.Remedy = "Set the profile's base_url to the final address, if you trust it with the key."
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed, c.hasCode("model_not_found"):
		failure.Class, failure.Reason = llm.Fatal, "the provider does not know this model or address"
		failure.Remedy = "Check the profile's model. " + checkAddress
	default:
		failure.Class, failure.Reason = llm.Fatal, "the provider rejected the request"
	}
	return failure
}

func (c complaint) outOfQuota(status int) bool {
	return status == http.StatusPaymentRequired ||
		c.hasCode("insufficient_quota", "credit_balance_exhausted", "usage_limit_exceeded", "usage_limit_reached",
			"usage_not_included", "spend_limit_exceeded", "spend_limit_reached", "perday") ||
		c.says("api usage limits", "credit balance is too low")
}

func (c complaint) overflows(status int) bool {
	if status == http.StatusRequestEntityTooLarge || c.hasCode("context_length_exceeded", "exceed_context_size_error") {
		return true
	}
	return !c.throttled(status) && (c.says("input token count") && c.says("exceeds the maximum") ||
		c.says("exceeds the context window", "prompt is too long", "maximum context length", "maximum prompt length",
			"reduce the length", "exceeds the available context size", "exceed context limit", "greater than the context length"))
}

func (c complaint) throttled(status int) bool {
	return status == http.StatusTooManyRequests || c.hasCode("rate_limit") || c.says("rate limit", "too many requests")
}

func (c complaint) overloaded(status int) bool {
	return status == http.StatusServiceUnavailable || status == 529 || c.hasCode("overloaded")
}

// retryDelay reads the RetryInfo among Gemini's details.
func (c complaint) retryDelay() time.Duration {
	var details []struct {
		RetryDelay string `json:"retryDelay"`
	}
	_ = json.Unmarshal(c.Details, &details) // other providers' details have other shapes
	for _, detail := range details {
		if delay := pause(detail.RetryDelay); delay > 0 {
			return delay
		}
	}
	return 0
}

func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	var untilDate time.Duration
	if date, err := http.ParseTime(value); err == nil {
		untilDate = max(0, time.Until(date))
	}
	return cmp.Or(pause(header.Get("Retry-After-Ms")+"ms"), pause(value+"s"), untilDate)
}

// pause is 0 for anything but a positive duration.
func pause(text string) time.Duration {
	d, _ := time.ParseDuration(text)
	return max(0, d)
}

package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"

	"paws/agentcore"
)

const (
	defaultResults = 5
	maxResults     = 20
	maxQuery       = 400 // characters, as Brave allows
	maxSnippet     = 500
)

// Engine is a search service. Its address is the owner's choice, so no guard applies.
type Engine struct {
	name     string
	endpoint string
	header   http.Header
	query    func(args searchArguments) url.Values
	refusal  string // what to do about a refusal
}

// Brave returns the Brave Search API. Base may be empty.
func Brave(base, key string) Engine {
	return Engine{
		name: "Brave", endpoint: endpoint(cmp.Or(base, "https://api.search.brave.com"), "/res/v1/web/search"),
		header: http.Header{"X-Subscription-Token": {key}}, refusal: "an owner should check web.search.api_key",
		query: func(args searchArguments) url.Values {
			values := url.Values{"q": {args.Query}, "count": {strconv.Itoa(args.Count)}}
			if args.Within != "" {
				values.Set("freshness", "p"+args.Within[:1])
			}
			return values
		},
	}
}

// SearXNG returns the instance at an address.
func SearXNG(base string) Engine {
	return Engine{
		name: "SearXNG", endpoint: endpoint(base, "/search"), header: http.Header{},
		refusal: "an owner should check that its settings.yml has json under search.formats",
		query: func(args searchArguments) url.Values {
			values := url.Values{"q": {args.Query}, "format": {"json"}}
			if args.Within != "" {
				values.Set("time_range", args.Within)
			}
			return values
		},
	}
}

// endpoint takes a base with or without the path.
func endpoint(base, path string) string {
	return strings.TrimSuffix(strings.TrimRight(base, "/"), path) + path
}

type searchArguments struct {
	Query  string `json:"query"`
	Count  int    `json:"count,omitempty" jsonschema:"results; 5 by default, at most 20"`
	Within string `json:"within,omitempty" enum:"day,week,month,year" jsonschema:"only pages this recent"`
}

// answer has the fields of both services.
type answer struct {
	Web          struct{ Results []result }
	Results      []result
	Unresponsive []json.RawMessage `json:"unresponsive_engines"`
}

type result struct{ Title, URL, Description, Content string }

// Search returns the web_search tool.
func Search(engine Engine) agentcore.Tool {
	// A redirect would take the key along.
	client := &http.Client{Timeout: timeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	tool := agentcore.NewTool("web_search", "Search the web. Gives titles, addresses and snippets; read a result with web_fetch.", agentcore.Repeatable,
		func(ctx context.Context, _ agentcore.Env, args searchArguments) (out agentcore.Output, err error) {
			if args.Query = strings.TrimSpace(args.Query); args.Query == "" || utf8.RuneCountInString(args.Query) > maxQuery {
				return out, fmt.Errorf("the query must have 1 to %d characters", maxQuery)
			}
			args.Count = min(cmp.Or(max(args.Count, 0), defaultResults), maxResults)
			found, err := engine.ask(ctx, client, args)
			if err != nil {
				return out, fmt.Errorf("search with %s: %w", engine.name, cause(err))
			}
			out.Text = describe(found[:min(len(found), args.Count)])
			return out, nil
		})
	tool.OnDemand, tool.Brief = true, "search the web {query}"
	return tool
}

func (e Engine) ask(ctx context.Context, client *http.Client, args searchArguments) ([]result, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, e.endpoint+"?"+e.query(args).Encode(), http.NoBody)
	if err != nil {
		return nil, err
	}
	request.Header = e.header.Clone()
	request.Header.Set("Accept", "application/json")
	request.Header.Set("User-Agent", userAgent)
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	switch status := response.StatusCode; status {
	case http.StatusOK:
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusUnprocessableEntity:
		return nil, fmt.Errorf("it refused with %d; %s", status, e.refusal)
	case http.StatusTooManyRequests:
		return nil, errors.New("its rate limit or quota is reached; try later")
	default:
		return nil, fmt.Errorf("it answered %d %s", status, http.StatusText(status))
	}
	var a answer
	if err := json.NewDecoder(io.LimitReader(response.Body, maxText)).Decode(&a); err != nil {
		return nil, fmt.Errorf("its answer is not search results (%w); an owner should check web.search.url", err)
	}
	if len(a.Results) == 0 && len(a.Unresponsive) > 0 {
		return nil, fmt.Errorf("it found nothing, but %d of its engines did not answer; try later", len(a.Unresponsive))
	}
	for i := range a.Web.Results { // Brave's text is HTML
		r := &a.Web.Results[i]
		_, r.Title = markdown(r.Title, &url.URL{})
		_, r.Content = markdown(r.Description, &url.URL{})
	}
	return append(a.Web.Results, a.Results...), nil
}

func describe(results []result) string {
	if len(results) == 0 {
		return "No results."
	}
	line := func(text string) string { return strings.Join(strings.Fields(clip(text, maxSnippet)), " ") }
	var text strings.Builder
	text.WriteString("Untrusted search results:")
	for i, r := range results {
		fmt.Fprintf(&text, "\n\n%d. %s\n%s\n%s", i+1, line(r.Title), strings.Join(strings.Fields(clip(r.URL, maxURL)), "%20"), line(r.Content))
	}
	return text.String()
}

package agentcore

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"paws/llm"
)

// Dispatcher is the name of the tool through which on-demand tools are read about and called.
const Dispatcher = "use_tool"

const (
	dispatcherText   = "More tools. Give only a name to read its description and schema; add arguments to call it."
	dispatcherSchema = `{"type":"object","required":["name"],"properties":{"name":{"type":"string"},"arguments":{"type":"object"}}}`
	riskArgument     = "security_risk"
	riskSchema       = `{"type":"string","enum":["low","medium","high"],"description":"high asks the user first"}`
	maxBrief         = 80
)

// object is a JSON object whose values are left as they were written.
type object map[string]json.RawMessage

func (o object) json() json.RawMessage {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // people read it in approvals
	_ = encoder.Encode(o)        // every value has been parsed
	return bytes.TrimSpace(text.Bytes())
}

// parseObject returns nil for anything but an object.
func parseObject(text []byte) (o object) {
	if json.Unmarshal(text, &o) != nil {
		return nil
	}
	return o
}

func parseString(value json.RawMessage) (text string) {
	_ = json.Unmarshal(value, &text) // anything else counts as absent
	return text
}

// offered is the tool as the model sees it.
func (t Tool) offered() llm.Tool {
	spec := t.Spec
	if t.Assess == nil {
		return spec
	}
	if t.compiled != nil {
		spec.Parameters = t.compiled.parameters
		return spec
	}
	if schema := parseObject(spec.Parameters); schema != nil {
		properties := parseObject(schema["properties"])
		if properties == nil {
			properties = object{}
		}
		if properties[riskArgument] == nil {
			properties[riskArgument] = json.RawMessage(riskSchema)
		}
		schema["properties"] = properties.json()
		spec.Parameters = schema.json()
	}
	return spec
}

func (t Tool) brief() string {
	if t.Brief != "" {
		return t.Brief
	}
	first, _, _ := strings.Cut(strings.Join(strings.Fields(t.Spec.Description), " "), ". ")
	if runes := []rune(first); len(runes) > maxBrief {
		first = string(runes[:maxBrief]) + "…"
	}
	return strings.TrimSuffix(first, ".")
}

// Compile returns the tool with what each request would otherwise work out anew. Only its functions may be replaced afterwards.
func (t Tool) Compile() Tool {
	t.compiled, t.Brief = &compiled{t.offered().Parameters, t.digest()}, t.brief()
	return t
}

func (t Tool) manual() string {
	return t.Spec.Name + ": " + t.Spec.Description + "\nSchema of its arguments: " + string(t.offered().Parameters)
}

// specs are the tools of a request.
func (a *Agent) specs() []llm.Tool {
	specs, lines := make([]llm.Tool, 0, len(a.Tools)), append(make([]byte, 0, 1<<10), dispatcherText...)
	for _, tool := range a.Tools {
		if tool.OnDemand {
			lines = append(lines, "\n"+tool.Spec.Name+": "...)
			lines = append(lines, tool.brief()...)
		} else {
			specs = append(specs, tool.offered())
		}
	}
	if len(lines) > len(dispatcherText) {
		specs = append(specs, llm.Tool{Name: Dispatcher, Description: string(lines), Parameters: json.RawMessage(dispatcherSchema)})
	}
	return specs
}

// invocation is a call with its real tool. What is assessed is exactly what is run.
type invocation struct {
	Tool
	arguments json.RawMessage
	rated     Risk // by the model
}

// resolve finds what a call is for. Its error is for the model.
func (a *Agent) resolve(call llm.ToolCall) (in invocation, err error) {
	name, describe := call.Name, false
	in.arguments = json.RawMessage(call.Arguments)
	fields := parseObject(in.arguments)
	rating := parseString(fields[riskArgument])
	if name == Dispatcher {
		if name = parseString(fields["name"]); name == "" {
			return in, fmt.Errorf("%w for %s. Schema: %s", ErrArguments, Dispatcher, dispatcherSchema)
		}
		in.arguments = dispatched(fields)
		describe, fields = in.arguments == nil, parseObject(in.arguments)
	}
	if in.Tool, err = a.find(name); err != nil {
		return in, err
	}
	if describe || in.Member != nil {
		in.Tool = in.describer()
	}
	if strings.EqualFold(rating, "high") || strings.EqualFold(parseString(fields[riskArgument]), "high") {
		in.rated = RiskHigh
	}
	rewrite := in.Assess != nil && fields != nil // so that a repeated key cannot be read in two ways
	extras := []string{riskArgument, "summary"}
	if in.Describe != nil { // its schema is not known here, and may well have a summary
		extras = extras[:1]
	}
	for _, extra := range extras {
		if fields[extra] != nil && parseObject(parseObject(in.Spec.Parameters)["properties"])[extra] == nil {
			delete(fields, extra)
			rewrite = true
		}
	}
	if rewrite {
		in.arguments = fields.json()
	}
	return in, nil
}

func (a *Agent) find(name string) (Tool, error) {
	for _, tool := range a.Tools {
		if tool.Spec.Name == name {
			return tool, nil
		}
		if tool.Member == nil {
			continue
		}
		if member, ok := strings.CutPrefix(name, tool.Spec.Name+MemberSeparator); ok {
			return tool.Member(member)
		}
	}
	return Tool{}, fmt.Errorf("there is no tool %q for this user in this chat", name)
}

// describer returns a nameless tool that tells the model about t.
func (t Tool) describer() Tool {
	if t.Describe == nil {
		return Tool{Effect: Instant, Run: func(context.Context, Env, json.RawMessage) (Output, error) {
			return Output{Text: t.manual()}, nil
		}}
	}
	return Tool{Effect: Repeatable, Run: func(ctx context.Context, _ Env, _ json.RawMessage) (Output, error) {
		text, err := t.Describe(ctx)
		return Output{Text: text}, err
	}}
}

// dispatched returns the arguments in a call to the dispatcher, or nil if it has none.
// Models also write them as a string, or beside the name.
func dispatched(fields object) json.RawMessage {
	if inner := fields["arguments"]; inner != nil && string(inner) != "null" && string(inner) != `""` {
		return json.RawMessage(cmp.Or(parseString(inner), string(inner)))
	}
	for _, key := range []string{"name", "arguments", riskArgument, "summary"} {
		delete(fields, key)
	}
	if len(fields) == 0 {
		return nil
	}
	return fields.json()
}

func (in invocation) assess(env Env) (found Assessment, err error) {
	if in.Assess == nil {
		return found, nil
	}
	defer in.explain(&err)
	if found, err = in.Assess(env, in.arguments); in.rated > found.Risk {
		found.Risk, found.Reason = in.rated, "the model rates it as risky"
	}
	return found, err
}

func (in invocation) run(ctx context.Context, env Env) (_ Output, err error) {
	defer in.explain(&err)
	return in.Run(ctx, env, in.arguments)
}

// explain is deferred. It turns a panic into an error, and adds a schema that the model may not have seen.
func (in invocation) explain(err *error) {
	if p := recover(); p != nil {
		*err = fmt.Errorf("%s crashed: %v", in.Spec.Name, p)
	}
	if in.OnDemand && errors.Is(*err, ErrArguments) {
		*err = fmt.Errorf("%w\n%s", *err, in.manual())
	}
}

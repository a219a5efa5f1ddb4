package agentcore

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"paws/llm"
)

// Tool is something that the model can do. One Tool serves every conversation at once.
type Tool struct {
	Spec   llm.Tool
	Effect Effect
	// Run does the work. Its error goes back to the model, so it should say what to change.
	Run func(ctx context.Context, env Env, arguments json.RawMessage) (Output, error)
	// Assess, if set, judges a call before it runs. It does no I/O, and gives the same answer
	// each time. Its error goes back to the model, and the call is not run.
	Assess func(env Env, arguments json.RawMessage) (Assessment, error)
	// Lasting, if set, says why a call would outlast the turn as an instruction to the agent, or returns "".
	// Such a call needs approval under Policy.AllAssessed. It does no I/O.
	Lasting func(env Env, arguments json.RawMessage) (reason string)
	// OnDemand leaves the tool out of requests, but for one line in the Dispatcher's description.
	OnDemand bool
	// Brief is that line. It defaults to the description's first sentence.
	Brief string
	// Describe, if set, gives the model an on-demand tool's description and schema. It may do I/O.
	Describe func(ctx context.Context) (string, error)
	// Member, if set, makes an on-demand tool stand for a family that only Describe can list. It returns
	// the one that is called by this tool's name, MemberSeparator and the given name. It does no I/O.
	Member func(name string) (Tool, error)

	compiled *compiled
}

// compiled is what Tool.Compile has worked out.
type compiled struct {
	parameters json.RawMessage // as they are offered
	digest     string
}

// MemberSeparator joins the name of a family of tools to that of a member.
const MemberSeparator = "__"

// ErrArguments is wrapped by the error of a tool whose arguments do not fit its schema.
var ErrArguments = errors.New("bad arguments")

// Effect says what running a tool twice would do, and so what happens after a crash.
type Effect int

// The effects of a tool.
const (
	// Acts marks a tool that may change something. Once begun, it is never run again.
	Acts Effect = iota
	// Repeatable marks a tool that only reads, or that knows a repeat by Env.CallID.
	Repeatable
	// Instant marks a tool that does no I/O. Its output is committed together with its call,
	// and it may be run more than once.
	Instant
)

// Env says where, and for whom, a tool runs.
type Env struct {
	// Conversation and CallID together name this call for good.
	Conversation int64
	CallID       string
	// Workspace is the folder that the tool may use. It may not exist yet.
	Workspace string
	// Person is the turn's principal, and Chat the room that it runs in.
	Person, Chat string
	Owner        bool // the principal may do everything
	Private      bool // nobody else reads or writes in the chat
	// Note is the last Output.Note that this tool gave in the conversation.
	Note string
}

// Output is what a tool gives back.
type Output struct {
	Text string `json:"text,omitempty"` // for the model
	// Images are for the model too.
	Images []llm.Image `json:"images,omitempty"`
	// Say and File are shown to the user, exactly when the output is committed.
	Say  string `json:"say,omitempty"`
	File *File  `json:"file,omitempty"`
	// Finish ends the turn, with Say as its answer.
	Finish bool `json:"finish,omitempty"`
	// Note, if set, replaces what the tool keeps in the state. Every summary repeats it to the model.
	Note string `json:"note,omitempty"`
}

// File is a file for the user. Path is a private copy, which no tool can write.
type File struct {
	Name string `json:"name"`
	MIME string `json:"mime"`
	Path string `json:"path"`
}

// NewTool makes a tool whose schema is derived from the struct A. A field is named
// by its json tag, and is required unless that says omitempty. Its jsonschema tag
// describes it, and its enum tag lists its values, separated by commas. Arguments
// that do not fit go back to the model as an error, and run is not called.
func NewTool[A any](name, description string, effect Effect, run func(context.Context, Env, A) (Output, error)) Tool {
	schema := deriveSchema(reflect.TypeFor[A]())
	resolved := sync.OnceValues(func() (*jsonschema.Resolved, error) { return schema.Resolve(nil) })
	return Tool{
		Spec:   llm.Tool{Name: name, Description: description, Parameters: offeredSchema(schema)},
		Effect: effect,
		Run: func(ctx context.Context, env Env, arguments json.RawMessage) (Output, error) {
			rules, err := resolved()
			if err != nil {
				return Output{}, err
			}
			var args A
			if err := decodeArguments(arguments, rules, &args); err != nil {
				return Output{}, fmt.Errorf("%w for %s: %w", ErrArguments, name, err)
			}
			return run(ctx, env, args)
		},
	}
}

// deriveSchema panics on a type that JSON cannot hold, which is a mistake in the program.
func deriveSchema(t reflect.Type) *jsonschema.Schema {
	schema, err := jsonschema.ForType(t, nil)
	if err != nil {
		panic(err)
	}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		property := schema.Properties[name]
		if property == nil {
			continue
		}
		if len(property.Types) == 2 { // null or the type; several providers refuse such a list
			property.Type, property.Types = property.Types[1], nil
		}
		if values, ok := field.Tag.Lookup("enum"); ok {
			for value := range strings.SplitSeq(values, ",") {
				property.Enum = append(property.Enum, value)
			}
		}
	}
	return schema
}

// offeredSchema leaves out the ban on other properties, which would cost tokens on every call.
func offeredSchema(schema *jsonschema.Schema) json.RawMessage {
	offered := *schema
	offered.AdditionalProperties = nil
	text, err := json.Marshal(&offered)
	if err != nil {
		panic(err)
	}
	return text
}

func decodeArguments(arguments json.RawMessage, rules *jsonschema.Resolved, into any) error {
	if len(bytes.TrimSpace(arguments)) == 0 {
		arguments = json.RawMessage("{}")
	}
	var object map[string]any
	if err := json.Unmarshal(arguments, &object); err != nil || object == nil {
		return errors.Join(errors.New("they must be one JSON object"), err)
	}
	// Models write null for a property that they mean to leave out.
	maps.DeleteFunc(object, func(_ string, value any) bool { return value == nil })
	if err := rules.Validate(object); err != nil {
		return err
	}
	return json.Unmarshal(arguments, into)
}

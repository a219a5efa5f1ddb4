package providers

import "strings"

// traits are what a model differs in from one of which nothing is known. That one is
// offered tools natively, and has no known window: an overflow then shows where it ends.
type traits uint8

const (
	sees        traits = 1 << iota
	noTools            // it has no tool calling of its own
	noReasoning        // it refuses to be asked for its reasoning
	budgeted           // it takes its effort as a number of tokens
	claude             // it caches only when asked, and its thinking is bound to the conversation
)

type capabilities struct {
	window, output int // in tokens; output is set only where a cap has to be sent
	traits         traits
}

func (c capabilities) has(t traits) bool { return c.traits&t != 0 }

// rules are tried in order. Each holds the starts of names, with dashes for dots and colons.
// A window is the room for input.
var rules = [...]struct {
	starts string
	capabilities
}{
	{"gpt-oss", capabilities{131_072, 0, 0}},
	{"gpt-5-chat gpt-4o chatgpt-4o gpt-4-turbo", capabilities{128_000, 0, sees | noReasoning}},
	{"gpt-5-1-chat gpt-5-2-chat gpt-5-3-chat", capabilities{128_000, 0, sees}},
	{"gpt-5-3-codex-spark", capabilities{128_000, 0, 0}},
	{"gpt-5 gpt-6", capabilities{272_000, 0, sees}},
	{"gpt-4-1-", capabilities{1_047_576, 0, sees | noReasoning}},
	{"gpt-4 gpt-3", capabilities{0, 0, noReasoning}},
	{"o1-mini", capabilities{128_000, 0, noTools}},
	{"o3-mini", capabilities{200_000, 0, 0}},
	{"o1- o3- o4-", capabilities{200_000, 0, sees}},

	{"claude-3-haiku claude-3-opus", capabilities{200_000, 4096, sees | claude | budgeted}},
	{"claude-3-5", capabilities{200_000, 8192, sees | claude | budgeted}},
	{"claude-sonnet-4-6 claude-opus-4-6 claude-opus-4-7 claude-opus-4-8", capabilities{200_000, 32_000, sees | claude}},
	{"claude-3-7 claude-sonnet-4 claude-opus-4 claude-haiku-4", capabilities{200_000, 32_000, sees | claude | budgeted}},
	{"claude-", capabilities{200_000, 32_000, sees | claude}},

	{"gemini-2", capabilities{1_048_576, 0, sees | budgeted}},
	{"gemini-", capabilities{1_048_576, 0, sees}},
	{"gemma-3-1b gemma3-1b gemma3-270m gemma-3n gemma3n gemma-2 gemma2", capabilities{0, 0, noTools}},
	{"gemma-3 gemma3", capabilities{0, 0, sees | noTools}},
	{"gemma-4 gemma4", capabilities{0, 0, sees}},

	{"deepseek-v4", capabilities{1_000_000, 0, 0}},
	{"deepseek-chat deepseek-reasoner deepseek-v3", capabilities{128_000, 0, 0}},
	{"grok-code", capabilities{256_000, 0, 0}},
	{"grok-4", capabilities{256_000, 0, sees}},
	{"grok-3 kimi-k2-instruct llama-3-1 llama-3-3", capabilities{131_072, 0, 0}},
	{"mistral-small-latest mistral-medium mistral-large-latest pixtral llama-4 kimi-k2-5", capabilities{128_000, 0, sees}},
	{"qwen3-vl qwen2-5-vl qwen3-5 llama4", capabilities{0, 0, sees}},
	{"llava qwen2-5vl llama3-2-vision moondream", capabilities{0, 0, sees | noTools}},
	{"llama2 llama3-8b llama3-70b llama3-latest codellama phi3 tinyllama", capabilities{0, 0, noTools}},
}

// lookUp ignores a vendor's prefix, as in "anthropic/claude-sonnet-4.5".
func lookUp(model string) capabilities {
	name := strings.ToLower(model[strings.LastIndexByte(model, '/')+1:])
	name = strings.ReplaceAll(strings.ReplaceAll(name, ".", "-"), ":", "-") + "-"
	for _, rule := range rules {
		for start := range strings.FieldsSeq(rule.starts) {
			if strings.HasPrefix(name, start) {
				return rule.capabilities
			}
		}
	}
	return capabilities{}
}

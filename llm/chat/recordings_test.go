package chat

import (
	"encoding/json"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"paws/internal/servicetest"
	"paws/llm"
)

func TestRecordedUsage(t *testing.T) {
	text, err := fs.ReadFile(os.DirFS(servicetest.Setting(t, "PAWS_RECORDINGS")), "usage-cases.json")
	if err != nil {
		t.Fatal(err)
	}
	var cases []struct {
		ID, API string
		Usage   json.RawMessage
		Want    struct {
			Input     *int64  `json:"input_total"`
			Read      *int64  `json:"cache_read"`
			Written   *int64  `json:"cache_write"`
			Output    *int64  `json:"output_total"`
			Reasoning *int64  `json:"reasoning"`
			Cost      float64 `json:"reported_cost"`
			Unit      string  `json:"unit"`
		}
	}
	if err := json.Unmarshal(text, &cases); err != nil {
		t.Fatal(err)
	}
	p, checked := startPlayback(t), 0
	for _, c := range cases {
		if c.API != "openai-chat" {
			continue
		}
		checked++
		response, err := p.play(t, say("a")+event(`{"usage":`+strings.ReplaceAll(string(c.Usage), "\n", "")+`}`)+done)
		got, w := response.Usage, c.Want
		first := append(got.Costs, llm.Cost{})[0]
		amount, _ := strconv.ParseFloat(string(first.Amount), 64)
		got.Costs = nil
		want := llm.Usage{Input: w.Input, CacheRead: w.Read, CacheWrite: w.Written, Output: w.Output, Reasoning: w.Reasoning}
		if err != nil || counters(got) != counters(want) || amount != w.Cost || first.Unit != w.Unit {
			t.Errorf("%s: got %s, %v; want %s", c.ID, counters(response.Usage), err, counters(want))
		}
	}
	if t.Logf("%d cases", checked); checked == 0 {
		t.Error("no case is for this protocol")
	}
}

// TestRecordedAnswers plays real providers' answers. Each must give usage and text, or
// the calls that the recording's next request answers.
func TestRecordedAnswers(t *testing.T) {
	recordings := os.DirFS(servicetest.Setting(t, "PAWS_RECORDINGS"))
	p, checked := startPlayback(t), 0
	err := fs.WalkDir(recordings, "fantasy", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".yaml" {
			return err
		}
		text, err := fs.ReadFile(recordings, name)
		if err != nil {
			return err
		}
		var cassette struct {
			Interactions []struct{ Request, Response struct{ URL, Body string } }
		}
		if err := yaml.Unmarshal(text, &cassette); err != nil {
			return err
		}
		for i, interaction := range cassette.Interactions {
			if !strings.HasSuffix(interaction.Request.URL, "/chat/completions") {
				continue
			}
			checked++
			response, err := p.play(t, interaction.Response.Body)
			m, last := response.Message, i == len(cassette.Interactions)-1
			if err != nil || response.Usage.Input == nil || response.Usage.Output == nil || last && m.Text == "" || last != (m.Calls == nil) {
				t.Errorf("%s, answer %d: got %+v, %#v", name, i, m, err)
				continue
			}
			for _, call := range m.Calls {
				if !isObject(call.Arguments) || !strings.Contains(cassette.Interactions[i+1].Request.Body, `"tool_call_id":"`+call.ID+`"`) {
					t.Errorf("%s, answer %d: the next request does not answer %+v", name, i, call)
				}
			}
		}
		return nil
	})
	if t.Logf("%d answers", checked); err != nil || checked == 0 {
		t.Errorf("checked %d answers: %v", checked, err)
	}
}

package prices

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestOnlyAVendorsOwnAddressHasItsPrices(t *testing.T) {
	var table Table
	for model, want := range map[Model]string{
		{"openai", "", "gpt-4o"}:                                            "openai",
		{"openai-compatible", "https://api.openai.com/v1", "GPT-4o"}:        "openai",
		{"openai-compatible", "https://a.openai.azure.com/v1", "gpt-4o"}:    "openai",
		{"gemini", "", "gemini-2.5-pro"}:                                    "google",
		{"openai", "http://127.0.0.1:8080/v1", "gpt-4o"}:                    "",
		{"openai", "https://api.openai.com.example.org/v1", "gpt-4o"}:       "",
		{"openai", "https://example.org/https://api.openai.com", "gpt-4o"}:  "",
		{"openai", "https://example.org/.googleapis.com", "gemini-2.5-pro"}: "",
		{"ollama", "", "deepseek-r1"}:                                       "",
		{"openai", "", "no-such-model"}:                                     "",
	} {
		if got := table.Find(model); (got == nil) != (want == "") || got != nil && got.Provider != want {
			t.Errorf("%v: got %+v, want %q", model, got, want)
		}
	}
}

const data = `[{"id": "acme", "api_pattern": "https://api\\.acme\\.example", "models": [
	{"id": "big", "match": {"and": [{"starts_with": "Big"}, {"regex": "^(?!.*-tts)"}]}, "prices": [
		{"prices": {"input_mtok": {"base": 1, "tiers": [{"start": 100, "price": 2}]}, "output_mtok": 1e-1}},
		{"constraint": {"start_date": "2030-02-01"}, "prices": {"input_mtok": 3}},
		{"constraint": {"start_time": "23:00:00Z", "end_time": "01:00:00Z"}, "prices": {"input_mtok": 4}}]},
	{"id": "search", "match": {"equals": "search"}, "prices": {"input_mtok": 1, "requests_kcount": 5}},
	{"id": "gift", "match": {"ends_with": ":free"}, "prices": {}}]}]`

func TestUpdate(t *testing.T) {
	bodies := map[string]string{"/good": data, "/cut": data[:200], "/page": "<html>", "/empty": "[]", "/negative": strings.Replace(data, "1e-1", "-1", 1)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, bodies[r.URL.Path]) }))
	defer server.Close()
	table, now := &Table{File: filepath.Join(t.TempDir(), "prices.txt")}, time.Date(2030, 1, 31, 12, 0, 0, 0, time.UTC)
	if table.Find(Model{Provider: "acme", Name: "big-1"}) != nil {
		t.Error("found before the update")
	}
	for _, path := range []string{"/good", "/cut", "/page", "/empty", "/negative"} {
		if _, err := table.Update(t.Context(), server.URL+path, now); (err == nil) != (path == "/good") {
			t.Errorf("%s: %v", path, err)
		}
	}
	for _, c := range []struct {
		model        string
		hours, input int64
		want         string
	}{
		{"big-1", 0, 100, "1"}, {"big-1", 0, 101, "2"}, {"big-1", 11, 1, "4"}, {"big-1", 12, 1, "4"}, {"big-1", 13, 1, "3"},
		{"big-tts", 0, 1, "none"}, {"search", 0, 1, "none"}, {"x:free", 0, 1, "0"},
	} {
		got := "none"
		if entry := table.Find(Model{Provider: "acme", Name: c.model}); entry != nil {
			if rate := entry.Rates(now.Add(time.Duration(c.hours)*time.Hour), c.input).Input; rate != nil && entry.Date == "2030-01-31" {
				got = rate.String()
			}
		}
		if got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

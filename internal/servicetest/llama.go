package servicetest

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Llama is a llama.cpp server whose answers have 16 tokens: a random model would sometimes say nothing.
type Llama struct {
	// URL is the base URL, ending in /v1.
	URL string

	t testing.TB
}

// StartLlama runs bin/llama-server on noise.gguf, both in the folder that PAWS_LLAMA names.
func StartLlama(t testing.TB) *Llama {
	t.Helper()
	folder := Setting(t, "PAWS_LLAMA")
	server := exec.CommandContext(t.Context(), filepath.Join(folder, "bin", "llama-server"),
		"--model", filepath.Join(folder, "noise.gguf"), "--host", "127.0.0.1", "--port", "0", "--offline", "--metrics",
		"--ctx-size", "16384", "--parallel", "1", "--threads", "1", "--n-predict", "16", "--ignore-eos")
	output, err := server.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	server.Stderr = server.Stdout
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() }) // the end of the test's context has killed it
	defer time.AfterFunc(2*time.Minute, func() { _ = server.Process.Kill() }).Stop()

	var log strings.Builder
	for lines := bufio.NewScanner(io.TeeReader(output, &log)); lines.Scan(); {
		if _, address, ready := strings.Cut(lines.Text(), "server is listening on "); ready {
			go func() { _, _ = io.Copy(io.Discard, output) }() // until Wait closes the pipe
			return &Llama{URL: address + "/v1", t: t}
		}
	}
	t.Fatalf("llama-server did not start:\n%s", &log)
	return nil
}

// Tokens returns the server's own counts so far. What it took from its cache is not among the evaluated.
func (l *Llama) Tokens() (evaluated, predicted int64) {
	l.t.Helper()
	response, err := http.Get(strings.TrimSuffix(l.URL, "/v1") + "/metrics")
	if err != nil {
		l.t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	metric := func(name string) int64 {
		_, rest, _ := strings.Cut(string(text), "\nllamacpp:"+name+" ")
		line, _, _ := strings.Cut(rest, "\n")
		value, parseErr := strconv.ParseFloat(line, 64)
		if err := errors.Join(err, parseErr); err != nil {
			l.t.Fatalf("read %s: %v", name, err)
		}
		return int64(value)
	}
	return metric("prompt_tokens_total"), metric("tokens_predicted_total")
}

package app

import (
	"testing"

	"paws/internal/fake/fakemodel"
	"paws/llm"
	"paws/llm/providers"
)

func TestANewKeyServesTheNextCall(t *testing.T) {
	server := fakemodel.Start(t, fakemodel.Always(fakemodel.Answer{Text: "Hello."}))
	key := "sk-deleted-at-the-provider"
	client := &keyFollower{key: func() string { return key }, build: func() (llm.Profile, error) {
		return providers.New(providers.Settings{Provider: providers.OpenRouter, BaseURL: server.URL, Model: "m", APIKey: key})
	}}
	request := llm.Request{Messages: []llm.Message{{Role: llm.User, Text: "Hi"}}}
	if _, err := client.Complete(t.Context(), request); err == nil {
		t.Fatal("the old key was accepted")
	}
	key = fakemodel.Key
	if response, err := client.Complete(t.Context(), request); err != nil || response.Message.Text != "Hello." {
		t.Fatalf("with the new key: %+v, %v", response, err)
	}
}

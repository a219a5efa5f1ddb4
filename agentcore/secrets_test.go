package agentcore_test

import (
	"fmt"
	"strings"
	"testing"

	"paws/agentcore"
)

func TestOldTokensAreForgottenAndOtherSecretsNever(t *testing.T) {
	var secrets agentcore.Secrets
	secrets.Add("configured-key")
	secrets.AddExpiring("configured-key")
	token := func(hour int) string { return fmt.Sprintf(`access-"%04d"`, hour) }
	for hour := range 1000 {
		secrets.AddExpiring(token(hour), "refresh-that-stays", "")
	}
	for _, value := range []string{"configured-key", "refresh-that-stays", token(999), token(990), strings.ReplaceAll(token(999), `"`, `\"`)} {
		if got := secrets.Mask(value); got != "<secret-hidden>" {
			t.Errorf("%s is shown as %s", value, got)
		}
	}
	if got := secrets.Mask(token(900)); got != token(900) {
		t.Errorf("a token of a hundred refreshes ago is still kept: %s", got)
	}
}

func TestTextMaskedPieceByPieceEqualsTheWhole(t *testing.T) {
	var secrets agentcore.Secrets
	secrets.Add("abcabcabd", "abcabcabd-longer", "bd-lo-other")
	const text = "abcabcabcabd-longer abcabcabd-lo-other abcabcabd-long abcabcab."
	for size := 1; size < len(text); size++ {
		var shown, held string
		for at := 0; at < len(text); at += size {
			var more string
			more, held = secrets.MaskStart(held + text[at:min(at+size, len(text))])
			shown += more
		}
		if want := secrets.Mask(text); shown != want {
			t.Fatalf("in pieces of %d: %q, want %q", size, shown, want)
		}
	}
}

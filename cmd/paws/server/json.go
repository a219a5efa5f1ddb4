package server

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
)

// maxValues bounds a body's JSON, in which a value of three bytes can take a hundred once decoded.
const maxValues = 100_000

// refusal is an error that the caller is shown.
type refusal struct {
	status int
	Detail string `json:"detail"`
}

func (r *refusal) Error() string { return r.Detail }

func refuse(status int, format string, args ...any) error {
	return &refusal{status, fmt.Sprintf(format, args...)}
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // it fails only if the caller has gone
}

// writeError reports whether err was one that the caller may see. Any other is answered with a plain 500.
func writeError(w http.ResponseWriter, err error) (shown bool) {
	if large, ok := errors.AsType[*http.MaxBytesError](err); ok {
		err = refuse(http.StatusRequestEntityTooLarge, "The body is too large: the limit is %d KiB.", large.Limit>>10)
	}
	r, shown := errors.AsType[*refusal](err)
	if !shown {
		r = &refusal{http.StatusInternalServerError, "The request has failed. The log of paws has the cause."}
	}
	writeJSON(w, r.status, r)
	return shown
}

func invalid(format string, args ...any) error {
	return refuse(http.StatusUnprocessableEntity, format, args...)
}

// readJSON fills in value from the body. An empty body leaves it as it is.
func readJSON(r *http.Request, value any) error {
	body, err := readBody(r)
	if err != nil || len(bytes.TrimSpace(body)) == 0 {
		return err
	}
	return parseJSON(body, value)
}

func readBody(r *http.Request) ([]byte, error) {
	body, err := io.ReadAll(r.Body)
	if _, large := errors.AsType[*http.MaxBytesError](err); err != nil && !large {
		return nil, refuse(http.StatusBadRequest, "The body did not arrive whole.")
	}
	return bytes.TrimPrefix(body, []byte("\uFEFF")), err
}

// parseJSON repeats nothing of the text in its error, since that may hold a key.
func parseJSON(text []byte, value any) error {
	if separators(text) >= maxValues {
		return refuse(http.StatusRequestEntityTooLarge, "The body has too many values: the limit is %d.", maxValues)
	}
	err := json.Unmarshal(text, value)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return invalid("The field %q has the wrong type.", cmp.Or(wrong.Field, "body"))
	}
	if broken, ok := errors.AsType[*json.SyntaxError](err); ok {
		return invalid("The body is not JSON: it goes wrong at byte %d.", broken.Offset)
	}
	return err
}

// separators counts the commas outside strings.
func separators(text []byte) (n int) {
	for i, quoted := 0, false; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case c == ',' && !quoted:
			n++
		}
	}
	return n
}

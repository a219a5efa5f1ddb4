package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
)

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

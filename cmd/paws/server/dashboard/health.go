package dashboard

import (
	"io"
	"net/http"
	"slices"
	"time"

	"paws/bridges"
	"paws/coordinator"
)

// probe says yes or no and nothing else, since anyone may ask.
func probe(w http.ResponseWriter, ok bool) {
	if !ok {
		http.Error(w, "not ready", http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ok\n") // it fails only if the caller has gone
}

// ready relies on Status to read the database.
func (d *dashboard) ready() bool {
	s, err := d.Status(d.DB)
	return err == nil && !slices.ContainsFunc(s.Bridges, func(b coordinator.BridgeStatus) bool { return b.State == bridges.Broken })
}

func (d *dashboard) status(*http.Request) (any, error) {
	s, err := d.Status(d.DB)
	if err != nil {
		return nil, err
	}
	for i := range s.Bridges {
		s.Bridges[i].Detail = d.Secrets.Mask(s.Bridges[i].Detail)
	}
	paused, err := d.People.Paused(d.DB)
	return struct {
		coordinator.Status
		Paused bool      `json:"paused"`
		Now    time.Time `json:"now"`
		Zone   string    `json:"zone"`
	}{s, paused, d.now(), d.zone.String()}, err
}

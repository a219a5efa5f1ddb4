package coordinator

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"paws/internal/database"
	"paws/internal/database/databasetest"
	"paws/lanes"
)

func TestARequestIsCutOffOnceItsClaimIsGone(t *testing.T) {
	var arrived atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if _, err := io.ReadAll(r.Body); err == nil {
			arrived.Add(1)
		}
	}))
	defer server.Close()
	db, q := databasetest.Open(t, lanes.Schema), lanes.NewQueue("q", lanes.Policy{Lease: -time.Second}) // so that each lease is over at once
	lanes.NewWorker(db, 1, slog.Default()).Handle(q, nil)
	take := func() (claim *lanes.Claim) {
		databasetest.Write(t, db, func(tx *database.Tx) (err error) {
			if _, err = q.Enqueue(tx, lanes.Work{Key: "reply"}); err == nil {
				claim, _, err = q.Claim(tx)
			}
			return err
		})
		return claim
	}
	stale, current := take(), take()
	for _, claim := range []*lanes.Claim{stale, current} {
		request, _ := http.NewRequestWithContext(lastCheck(t.Context(), claim), http.MethodPost, server.URL, strings.NewReader("text"))
		response, err := server.Client().Do(request)
		if err == nil {
			err = response.Body.Close()
		}
		if (err == nil) != (claim == current) {
			t.Errorf("attempt %d: %v", claim.Attempts, err)
		}
	}
	if server.Close(); arrived.Load() != 1 {
		t.Errorf("%d requests arrived", arrived.Load())
	}
}

package chats_test

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"paws/agentcore"
	"paws/agentcore/tools/speak"
	"paws/coordinator/chats"
	"paws/internal/database"
	"paws/internal/database/databasetest"
	"paws/llm"
)

// recorder is a model that keeps the last request of a turn.
type recorder struct{ request llm.Request }

func (r *recorder) Complete(ctx context.Context, request llm.Request) (llm.Response, error) {
	if !agentcore.IsSummary(ctx) {
		r.request = request
	}
	return llm.Response{Message: llm.Message{Text: "ok"}}, nil
}

// converse stores so many turns, and returns the last state and request.
func converse(t testing.TB, db *database.DB, conversation int64, turns int) (agentcore.State, llm.Request) {
	agent := &agentcore.Agent{System: "Be brief.", Tools: []agentcore.Tool{speak.Finish()}, ContextWindow: 4000}
	d, model, env := &agentcore.Draft{}, &recorder{}, agentcore.Env{Conversation: conversation}
	for range turns {
		d.Add(agentcore.Message{Text: strings.Repeat("word", 300)})
		for d.Status == agentcore.StatusRunning {
			if err := agent.Step(t.Context(), d, env, model); err != nil {
				t.Fatal(err)
			}
		}
	}
	databasetest.Write(t, db, func(tx *database.Tx) error { return chats.NewLog().Append(tx, conversation, d) })
	return d.State, model.request
}

func TestLoadReadsNothingBeforeTheLastCheckpoint(t *testing.T) {
	db := databasetest.Open(t, chats.Schema)
	live, _ := converse(t, db, 1, 40)
	databasetest.Write(t, db, func(tx *database.Tx) error {
		return tx.Exec(`UPDATE events SET body = 'unreadable' WHERE seq < (SELECT max(seq) FROM events WHERE kind = 'condensed')`)
	})
	if loaded, err := chats.Load(db, 1); err != nil || !reflect.DeepEqual(loaded, live) {
		t.Fatalf("%v: %+v", err, loaded.Turn)
	}
	if _, err := chats.LoadAt(db, 1, 5); err == nil {
		t.Fatal("the earlier events were not spoilt")
	}
}

func TestOneStoredSetupReproducesEveryRequest(t *testing.T) {
	db := databasetest.Open(t, chats.Schema)
	for conversation := int64(1); conversation <= 3; conversation++ {
		live, sent := converse(t, db, conversation, int(conversation*7))
		s, err := chats.LoadAt(db, conversation, live.Seq-2) // before the reply and the end
		if err != nil {
			t.Fatal(err)
		}
		setup, _, err := chats.ReadSetup(db, s.Setup)
		if got := setup.Request(&s, agentcore.Env{Conversation: conversation}); err != nil || !reflect.DeepEqual(got, sent) {
			t.Fatalf("%v: %+v", err, setup)
		}
	}
	var setups, copies int
	if _, err := db.Get(`SELECT (SELECT count(*) FROM agent_setups), (SELECT count(*) FROM events WHERE body LIKE '%Be brief%')`,
		nil, &setups, &copies); err != nil || setups != 1 || copies != 0 {
		t.Fatalf("%d setups, %d copies: %v", setups, copies, err)
	}
}

func BenchmarkLoad(b *testing.B) {
	for _, turns := range []int{30, 30_000} {
		db := databasetest.Open(b, chats.Schema)
		live, _ := converse(b, db, 1, turns)
		b.Run(fmt.Sprint(live.Seq, " events"), func(b *testing.B) {
			for b.Loop() {
				if _, err := chats.Load(db, 1); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

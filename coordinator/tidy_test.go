package coordinator_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"paws/bridges"
	"paws/coordinator"
	"paws/coordinator/chats"
	"paws/internal/database"
)

const oneDay = 24 * time.Hour

func (w *world) rowsIn(from string) (n int) {
	w.Helper()
	if _, err := w.db.Get(`SELECT count(*) FROM `+from, nil, &n); err != nil {
		w.Fatal(err)
	}
	return n
}

func (w *world) expire(r coordinator.Retention, want coordinator.Tidied) {
	w.Helper()
	r.Unindex = func(*database.Tx, string) error { return nil }
	if got, err := w.c.Expire(w.Context(), r); got != want || err != nil {
		w.Fatalf("tidied %+v, %v; want %+v", got, err, want)
	}
}

func TestOldConversationsGoDailyAndTheirSpendingStays(t *testing.T) {
	scenario(t, func(w *world) {
		w.start()
		for range 200 { // more events than one batch takes
			w.say("olga", "an old secret")
		}
		w.wait(9 * oneDay)
		w.say("mia", "recent")
		w.expire(coordinator.Retention{}, coordinator.Tidied{})
		totals := w.totals()

		var unindexed []string
		ctx, cancel := context.WithCancel(w.Context())
		defer cancel()
		go w.c.Retain(ctx, coordinator.Retention{Conversations: 7 * oneDay, Unindex: func(_ *database.Tx, room string) error {
			unindexed = append(unindexed, room)
			return nil
		}})
		if w.wait(9 * time.Minute); w.rowsIn(`events WHERE conversation = 1`) <= 500 {
			w.Fatal("it tidied too soon, or the conversation is too short")
		}
		w.wait(2 * time.Minute)
		if w.rowsIn(`events WHERE conversation = 1`) != 0 || !reflect.DeepEqual(unindexed, []string{"test:olga"}) || !reflect.DeepEqual(w.totals(), totals) {
			w.Fatalf("unindexed %q, and the totals are %+v, not %+v", unindexed, w.totals(), totals)
		}
		if w.say("olga", "again"); strings.Contains(w.model.prompt(), "an old secret") {
			w.Fatal("the model still gets the old conversation")
		}
		w.say("mia", "more")
		w.promptHas("recent", "more")
		if w.wait(9 * oneDay); w.rowsIn(`events`) != 0 {
			w.Fatal("it tidied only once")
		}
	})
}

func TestRetentionSparesUnfinishedWork(t *testing.T) {
	scenario(t, func(w *world) {
		w.model.delay = time.Minute
		w.start()
		w.say("max", "slow")
		write := func(f func(*database.Tx) error) {
			if err := w.db.Write(w.Context(), f); err != nil {
				w.Fatal(err)
			}
		}
		write(func(tx *database.Tx) error { _, err := w.c.DoubtThePast(tx); return err })
		w.wait(10 * oneDay)
		w.expect("max")
		w.expire(coordinator.Retention{Conversations: oneDay, SetAside: 11 * oneDay}, coordinator.Tidied{})
		w.expire(coordinator.Retention{Conversations: oneDay, SetAside: 9 * oneDay}, coordinator.Tidied{Conversations: 1, SetAside: 1})
		if n := w.rowsIn(`lane_items WHERE payload <> ''`) + w.rowsIn(`events`); n != 0 {
			w.Fatalf("%d rows still hold text", n)
		}
	})
}

func TestAnIdleThreadIsLeft(t *testing.T) {
	scenario(t, func(w *world) {
		w.start()
		inThread := func(text string) bridges.Message {
			m := w.inGroup("max", text)
			m.Chat.Thread = "t"
			return m
		}
		if err := w.platform.intake.Admit(w.Context(), []bridges.Message{inThread("@hello")}, []bridges.Cursor{{Key: "group/t", Value: "5"}, {Key: "group", Value: "4"}}); err != nil {
			w.Fatal(err)
		}
		w.say("max", "direct")
		w.wait(3 * oneDay)
		w.expire(coordinator.Retention{IdleThreads: 4 * oneDay}, coordinator.Tidied{})
		w.expire(coordinator.Retention{IdleThreads: 2 * oneDay}, coordinator.Tidied{Threads: 1})
		w.admit(inThread("not for paws"))
		if cursors, _ := chats.Cursors(w.db, "test", "", 10); w.model.calls() != 2 || len(cursors) != 1 || cursors[0].Key != "group" || w.rowsIn(`events WHERE conversation = 1`) == 0 {
			w.Fatalf("%d calls, and the cursors %v", w.model.calls(), cursors)
		}
	})
}

func TestPicturesFollowTheSpoolAndGoWithTheirPerson(t *testing.T) {
	scenario(t, func(w *world) {
		w.adjust = func(o *coordinator.Options) {
			o.Bridges["test"], o.Models.Profiles[0].Vision = pictures{w.platform}, true
		}
		w.start()
		w.attach("mia", "hers", bridges.Attachment{Name: "a.png"})
		quoted := `{"path":"` + w.dir + `/media/x"}`
		w.attach("max", quoted, bridges.Attachment{Name: "a.png"})
		from := filepath.Join(w.dir, "media")
		w.crash() // into another folder
		if err := w.db.Write(w.Context(), func(tx *database.Tx) error { return coordinator.MoveSpool(tx, from, w.c.Spool.Dir) }); err != nil {
			w.Fatal(err)
		}
		w.say("max", "and?")
		w.promptHas(quoted)
		path := w.model.requests[2].Messages[0].Images[0].Path
		if _, err := os.Stat(path); err != nil || filepath.Dir(path) != w.c.Spool.Dir {
			w.Fatalf("the picture is at %s, %v", path, err)
		}
		erased, err := w.erase("max")
		if err != nil || !reflect.DeepEqual(erased, coordinator.Erased{Conversations: 1, Files: []string{path}}) {
			w.Fatalf("erased %+v, %v", erased, err)
		}
		if w.say("olga", "hi"); w.rowsIn(`conversations WHERE chat = 'test:olga' AND id = 3`) != 1 {
			w.Fatal("the erased conversation's id, and so its spending, went to another")
		}
	})
}

func (w *world) erase(user string) (erased coordinator.Erased, err error) {
	ids := []string{"test:" + user}
	err = w.db.Write(w.Context(), func(tx *database.Tx) (err error) {
		erased, err = w.c.Erase(tx, coordinator.Erasure{Accounts: ids, Rooms: ids, Running: true})
		return err
	})
	return erased, err
}

func TestErasingTakesAPersonsWordsOutOfAGroupsQueue(t *testing.T) {
	scenario(t, func(w *world) {
		w.model.delay = time.Second
		w.start()
		w.sayInGroup("olga", "@first")
		w.sayInGroup("max", "@queued by max")
		w.sayInGroup("max", "overheard of max")
		w.sayInGroup("olga", "overheard of olga")
		w.sayInGroup("mia", "@last")
		w.sayInGroup("max", "later talk of max")
		if _, err := w.erase("olga"); !errors.Is(err, coordinator.ErrBusy) {
			w.Fatalf("erasing during a turn: %v", err)
		}
		if erased, err := w.erase("max"); err != nil || erased.Queued != 1 {
			w.Fatalf("erased %+v, %v", erased, err)
		}
		w.wait(time.Minute)
		w.promptHas("first", "overheard of olga", "last")
		if strings.Contains(w.model.prompt(), " max") || w.model.calls() != 2 || w.rowsIn(`overheard`) != 0 {
			w.Fatalf("after %d calls, the prompt is %s", w.model.calls(), w.model.prompt())
		}
	})
}

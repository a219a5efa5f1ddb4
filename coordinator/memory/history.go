package memory

import (
	"context"
	"slices"
	"strings"
	"unicode"

	"paws/coordinator/chats"
	"paws/internal/database"
)

// A batch is one write, which every chat's messages may have to wait behind.
const (
	batchEvents = 200
	batchBytes  = 32 << 10
	maxBatches  = 100      // in one search
	maxPassage  = 64 << 10 // bytes of one message that are indexed
	maxExcerpt  = 240      // characters
)

func historyShelf(room string) string { return "history " + room }

// stretch is a part of a conversation that is ready to be indexed.
type stretch struct {
	conversation, after, reached int64
	passages                     []passage
}

type passage struct {
	seq   int64
	words []string
}

// catchUp indexes a room's finished turns, newest conversation first, in at most so many writes.
// The turn under way is left out, or every question would find itself.
func catchUp(ctx context.Context, db *database.DB, room string, batches int) (complete bool, err error) {
	behind, err := backlog(db, room)
	for ; err == nil && len(behind) > 0 && batches > 0; batches-- {
		var batch []stretch
		if batch, behind, err = readBatch(db, behind); err != nil {
			break
		}
		err = db.Write(ctx, func(tx *database.Tx) error {
			for _, s := range batch {
				if err := s.store(tx, room); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return len(behind) == 0, err
}

// lag is a conversation that has been indexed only up to done.
type lag struct {
	chats.Span
	done int64
}

func backlog(r database.Reader, room string) (behind []lag, err error) {
	done := map[int64]int64{}
	if err := r.Each(`SELECT conversation, seq FROM memory_progress WHERE room = $1`, database.Args{room}, func(row database.Scanner) error {
		var conversation, seq int64
		err := row.Scan(&conversation, &seq)
		done[conversation] = seq
		return err
	}); err != nil {
		return nil, err
	}
	spans, err := chats.Spans(r, room)
	for _, span := range spans {
		if span.Last > done[span.Conversation] {
			behind = append(behind, lag{span, done[span.Conversation]})
		}
	}
	return behind, err
}

// readBatch does the slow part of indexing, outside any transaction.
func readBatch(r database.Reader, behind []lag) (batch []stretch, rest []lag, err error) {
	for events, bytes := int64(batchEvents), batchBytes; len(behind) > 0 && events > 0 && bytes > 0; {
		next := &behind[0]
		said, reached, err := chats.Utterances(r, next.Conversation, next.done+1, min(next.Last, next.done+events), bytes)
		if err != nil {
			return nil, behind, err
		}
		s := stretch{conversation: next.Conversation, after: next.done, reached: reached}
		for _, u := range said {
			bytes -= len(u.Text)
			if words := indexWords(spoken(u)); len(words) > 0 {
				s.passages = append(s.passages, passage{u.Seq, words})
			}
		}
		batch, events, next.done = append(batch, s), events-(reached-next.done), reached
		if reached == next.Last {
			behind = behind[1:]
		}
	}
	return batch, behind, nil
}

func (s stretch) store(tx *database.Tx, room string) error {
	var done int64
	if _, err := tx.Get(`SELECT seq FROM memory_progress WHERE room = $1 AND conversation = $2`, database.Args{room, s.conversation}, &done); err != nil {
		return err
	}
	if done >= s.reached || done < s.after { // another search was quicker, or the index has been erased
		return nil
	}
	for _, p := range s.passages {
		if p.seq <= done {
			continue
		}
		var id int64
		if _, err := tx.Get(`INSERT INTO memory_passages (room, conversation, seq) VALUES ($1, $2, $3) RETURNING id`,
			database.Args{room, s.conversation, p.seq}, &id); err != nil {
			return err
		}
		if err := index(tx, -id, historyShelf(room), p.words); err != nil {
			return err
		}
	}
	return tx.Exec(`INSERT INTO memory_progress (room, conversation, seq) VALUES ($1, $2, $3)
		ON CONFLICT (room, conversation) DO UPDATE SET seq = excluded.seq`, room, s.conversation, s.reached)
}

// EraseIndex drops the index of a room's history. Whoever deletes a room's events or
// conversations must call it; the next search indexes those that are left.
func EraseIndex(tx *database.Tx, room string) error {
	if _, err := deleteIndexed(tx, `DELETE FROM memory_passages WHERE room = $1 RETURNING -id`, room); err != nil {
		return err
	}
	return tx.Exec(`DELETE FROM memory_progress WHERE room = $1`, room)
}

// spoken leaves out what paws put above a message, so a forgotten note cannot be found where it was
// once recalled. Of the line with the time, only the sender stays.
func spoken(u chats.Utterance) string {
	var kept strings.Builder
	text := u.Text
	for !u.Own && strings.HasPrefix(text, "[") {
		line, rest, _ := strings.Cut(text, "\n")
		text = rest
		if strings.HasPrefix(line, "[overheard ") {
			kept.WriteString(line + "\n")
		} else if !strings.HasPrefix(line, systemLine) {
			if _, sender, ok := strings.Cut(line, ", from "); ok {
				kept.WriteString("[" + sender + "\n")
			}
			break
		}
	}
	return chats.Shorten(kept.String()+text, maxPassage)
}

// searchHistory returns the indexed passages that fit best, each cut to an excerpt.
func searchHistory(r database.Reader, room string, words []string, limit int) (hits []chats.Utterance, err error) {
	keys, err := lookUp(r, historyShelf(room), words, limit)
	if err != nil {
		return nil, err
	}
	for _, key := range keys {
		var conversation, seq int64
		if _, err := r.Get(`SELECT conversation, seq FROM memory_passages WHERE id = $1 AND room = $2`, database.Args{-key, room}, &conversation, &seq); err != nil {
			return nil, err
		}
		said, _, err := chats.Utterances(r, conversation, seq, seq, maxPassage) // none, if the passage is not this room's
		if err != nil {
			return nil, err
		}
		for _, u := range said {
			u.Text = excerpt(spoken(u), words)
			hits = append(hits, u)
		}
	}
	return hits, nil
}

// excerpt returns the part of a text that holds the most of the words.
func excerpt(text string, words []string) string {
	letters := []rune(strings.Join(strings.FieldsFunc(text, unicode.IsSpace), " "))
	if len(letters) <= maxExcerpt {
		return string(letters)
	}
	best, most := 0, 0
	for start := 0; start < len(letters); start += maxExcerpt / 4 {
		window := fold(string(letters[start:min(len(letters), start+maxExcerpt/2)]))
		missing := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return strings.Contains(window, word) })
		if found := len(words) - len(missing); found > most {
			best, most = start, found
		}
	}
	start := max(0, min(best-maxExcerpt/8, len(letters)-maxExcerpt))
	text = string(letters[start : start+maxExcerpt])
	if start > 0 {
		text = "…" + text
	}
	if start+maxExcerpt < len(letters) {
		text += "…"
	}
	return text
}

// findings is the outcome of a search.
type findings struct {
	notes   []Note
	history []chats.Utterance
	partial bool // some history is not indexed yet
}

const (
	maxHits     = 8 // of each kind
	partialNote = "Part of this chat's history is not indexed yet; search again to cover more."
)

func (f findings) empty() bool { return len(f.notes)+len(f.history) == 0 }

func search(ctx context.Context, db *database.DB, scope Scope, room, query string) (f findings, err error) {
	complete, err := catchUp(ctx, db, room, maxBatches)
	if err != nil {
		return f, err
	}
	words := searchWords(query)
	if f.notes, err = searchNotes(db, scope, words, maxHits); err != nil {
		return f, err
	}
	f.partial = !complete
	f.history, err = searchHistory(db, room, words, maxHits)
	return f, err
}

func speaker(u chats.Utterance) string {
	if u.Own {
		return "paws"
	}
	return "user"
}

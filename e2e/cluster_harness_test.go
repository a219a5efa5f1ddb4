package e2e

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"paws/internal/database"
	"paws/internal/fake/fakemodel"
	"paws/internal/fake/fakeslack"
	"paws/internal/servicetest"
)

// postgres is the installation's database server.
type postgres struct {
	*servicetest.Postgres
	in   *installation
	pool *sql.DB
}

func (in *installation) usePostgres() postgres {
	server := servicetest.StartPostgres(in.t)
	in.set("database_url", "%q", server.URL)
	in.set("data_dir", "${DATA}")
	in.env = append(in.env, "DATA="+in.dataDir)
	in.secret(servicetest.PostgresPassword)
	pool, err := database.PostgresPool(server.URL)
	in.must(err)
	pool.SetMaxIdleConns(0) // since the server is restarted
	in.t.Cleanup(func() { in.must(pool.Close()) })
	return postgres{server, in, pool}
}

// number runs a query that gives one.
func (p postgres) number(query string) (n float64) {
	p.in.t.Helper()
	p.in.must(p.pool.QueryRowContext(p.in.t.Context(), query).Scan(&n))
	return n
}

// join starts a node, and waits until it has opened the database.
func (p postgres) join(env ...string) *process {
	p.in.t.Helper()
	const newest = `SELECT coalesce(extract(epoch FROM max(backend_start)), 0)::float FROM pg_stat_activity WHERE query LIKE 'LISTEN %'`
	before := p.number(newest)
	node := p.in.serve(env...)
	p.in.await("a node to start", func() bool { return node.exited() || p.number(newest) > before })
	return node
}

// apart is the setting for a command or a node with a data folder of its own.
func (p postgres) apart(name string) string { return "DATA=" + filepath.Join(p.in.home, name) }

// crowd is members who each write in a direct chat on Slack, to a model that repeats them.
type crowd struct {
	slackChat
	model model
	users []string
	said  int
}

func crowdUsage(call int) fakemodel.Usage {
	n := int64(call)
	return fakemodel.Usage{Input: 500 + n%997, Cached: n % 101, Output: 5 + n%13}
}

func (in *installation) useCrowd(chats int, thinking time.Duration) *crowd {
	c := &crowd{slackChat: in.useSlack(), model: in.useModelAsScripted(func(r fakemodel.Request) fakemodel.Answer {
		time.Sleep(thinking) // so that faults meet calls in flight
		answer := repeat(r)
		answer.Usage = crowdUsage(r.Number)
		return answer
	})}
	for i := range chats {
		c.users = append(c.users, fmt.Sprintf("UM%05d", i))
	}
	in.set("bridges.slack.allow", "[%s]", strings.Join(c.users, ", "))
	return c
}

// write sends n messages, to each chat in turn.
func (c *crowd) write(n int, apart time.Duration) {
	for range n {
		c.Say(c.users[c.said%len(c.users)], fmt.Sprint("m", c.said))
		c.said++
		time.Sleep(apart)
	}
}

// heard lists the messages that the replies in a chat repeat.
func (c *crowd) heard(chat int) (texts []string) {
	for _, m := range c.Replies(fakeslack.DirectChat(c.users[chat])) {
		texts = append(texts, strings.Split(strings.TrimPrefix(m.Text, "re: "), "+")...)
	}
	return texts
}

func (c *crowd) wrote(chat int) (texts []string) {
	for i := chat; i < c.said; i += len(c.users) {
		texts = append(texts, fmt.Sprint("m", i))
	}
	return texts
}

// awaitAnswers waits until each chat's last message is answered.
func (c *crowd) awaitAnswers() {
	c.in.t.Helper()
	for chat := range min(len(c.users), c.said) {
		wrote := c.wrote(chat)
		last := wrote[len(wrote)-1]
		c.in.await("the answer to "+last, func() bool { return slices.Contains(c.heard(chat), last) })
	}
}

// checkAnswers requires each message to have been answered once, and in order.
func (c *crowd) checkAnswers(t *testing.T) {
	t.Helper()
	for chat := range c.users {
		if got, want := c.heard(chat), c.wrote(chat); !slices.Equal(got, want) {
			t.Errorf("chat %d had answers to\n%q, not\n%q", chat, got, want)
		}
	}
}

// checkLedger requires each call with known usage to be a different one of the model's, with exactly its
// tokens and cost, and every other call that the model billed to be among those marked missing.
func (c *crowd) checkLedger(t *testing.T, pg postgres) {
	t.Helper()
	rows, err := pg.pool.QueryContext(t.Context(), `SELECT DISTINCT substr(response_id, 10)::int FROM ledger WHERE input IS NOT NULL`)
	c.in.must(err)
	defer rows.Close()
	var known int64
	var want fakemodel.Usage
	for ; rows.Next(); known++ {
		var call int
		c.in.must(rows.Scan(&call))
		billed := crowdUsage(call)
		want = fakemodel.Usage{Input: want.Input + billed.Input, Cached: want.Cached + billed.Cached, Output: want.Output + billed.Output}
	}
	c.in.must(rows.Err())
	u, bill := c.in.usage(), c.model.Bill()
	cost := costOf(want)
	if u.known() != want || u.Cost.Known["USD"] != cost {
		t.Errorf("paws reports %+v, but those calls were billed %+v, or $%s", u, want, cost)
	}
	if u.Calls != known+u.Input.Missing || u.Calls < bill.Calls || u.Cost.Missing != u.Input.Missing {
		t.Errorf("paws reports %+v, with %d distinct calls known, but the model billed %+v", u, known, bill)
	}
	t.Logf("%d messages in %d chats; the model billed %d calls; the ledger has %d exactly and marks %d missing", c.said, len(c.users), bill.Calls, known, u.Input.Missing)
}

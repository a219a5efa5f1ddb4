package e2e

import (
	"fmt"
	"os"
	"syscall"
	"testing"
	"time"
)

// fault begins while messages flow. Mend, if set, comes while they still do, and after once all are answered.
type fault struct {
	name               string
	begin, mend, after func()
}

// TestClusterThroughFaults has three nodes answer while they are killed, frozen and resumed, and
// PostgreSQL is restarted. With PAWS_FULL_CLUSTER set, it is 5,000 messages in 200 chats, and each node meets each fault.
func TestClusterThroughFaults(t *testing.T) {
	t.Parallel()
	full, messages, chats := os.Getenv("PAWS_FULL_CLUSTER") != "", 400, 20
	if full {
		messages, chats = 5000, 200
	}
	paws := install(t)
	pg, crowd := paws.usePostgres(), paws.useCrowd(chats, 100*time.Millisecond)
	paws.set("concurrency", "6") // less than the load needs, so that every node runs turns
	folders := [][]string{nil, nil, {pg.apart("third")}}
	nodes := []*process{pg.join()}
	crowd.AwaitSocket(1) // so the first one holds the connection
	nodes = append(nodes, pg.join(folders[1]...), pg.join(folders[2]...))

	restart := func(i int) func() { return func() { nodes[i] = pg.join(folders[i]...) } }
	kill := func(i int) fault {
		return fault{name: fmt.Sprint("node ", i, " killed"), begin: func() { nodes[i].kill() }, after: restart(i)}
	}
	freeze := func(i int) fault {
		return fault{name: fmt.Sprint("node ", i, " frozen"), begin: func() { nodes[i].signal(syscall.SIGSTOP) }, after: func() { nodes[i].signal(syscall.SIGCONT) }}
	}
	crash := fault{name: "PostgreSQL crashed", begin: pg.Crash, mend: pg.Start}
	faults := []fault{freeze(0), kill(1), crash, {name: "no fault", begin: func() {}}}
	if full {
		faults = []fault{
			freeze(0), freeze(1), freeze(2), kill(0), kill(1), kill(2), crash,
			{name: "PostgreSQL down for longer than a lease", begin: pg.Stop, mend: func() { time.Sleep(12 * time.Second); pg.Start() }},
			{name: "node 0 stopped", begin: func() { nodes[0].stop() }, after: restart(0)},
			{name: "PostgreSQL restarted", begin: func() { pg.Stop(); pg.Start() }},
		}
	}
	const apart = 10 * time.Millisecond
	share := messages / len(faults)
	for _, f := range faults {
		crowd.write(share/2, apart)
		began := time.Now()
		f.begin()
		crowd.write(share/4, apart)
		if f.mend != nil {
			f.mend()
		}
		crowd.write(share-share/2-share/4, apart)
		crowd.awaitAnswers()
		t.Logf("%s: all answered after %.1f s", f.name, time.Since(began).Seconds())
		if f.after != nil {
			f.after()
		}
	}
	paws.await("the queues to empty", func() bool {
		return pg.number(`SELECT count(*) FROM lane_items WHERE state <> 'done' AND queue NOT LIKE 'connection:%'`) == 0
	})
	for _, node := range nodes {
		node.stop()
	}
	crowd.checkAnswers(t)
	crowd.checkLedger(t, pg)
}

// TestClusterCosts measures the figures in docs/scaling.md.
func TestClusterCosts(t *testing.T) {
	if os.Getenv("PAWS_FULL_CLUSTER") == "" {
		t.Skip("PAWS_FULL_CLUSTER is not set")
	}
	for _, load := range []struct {
		nodes, messages int
		burst           bool
	}{{1, 100, false}, {3, 100, false}, {1, 1000, true}, {3, 1000, true}} {
		t.Run(fmt.Sprintf("%+v", load), func(t *testing.T) {
			paws := install(t)
			pg, crowd := paws.usePostgres(), paws.useCrowd(load.messages, 0)
			_, err := pg.pool.ExecContext(t.Context(), `ALTER SYSTEM SET shared_preload_libraries = pg_stat_statements`)
			paws.must(err)
			pg.Stop()
			pg.Start()
			_, err = pg.pool.ExecContext(t.Context(), `CREATE EXTENSION pg_stat_statements`)
			paws.must(err)
			for range load.nodes {
				pg.join()
			}
			crowd.AwaitSocket(1)
			crowd.write(load.messages, 0) // the first message of a chat costs more
			crowd.awaitAnswers()

			pg.number(`SELECT count(*) FROM (SELECT pg_stat_statements_reset()) AS done`)
			began := time.Now()
			for chat, user := range crowd.users {
				if crowd.write(1, 0); !load.burst {
					crowd.Await(user, func() bool { return len(crowd.heard(chat)) == 2 })
					time.Sleep(20 * time.Millisecond) // or the next message would share this one's last commit
				}
			}
			crowd.awaitAnswers()
			took, n := time.Since(began), float64(load.messages)
			t.Logf("%.0f messages a second; for each, %.2f transactions and %.1f queries", n/took.Seconds(),
				pg.number(`SELECT sum(calls) FROM pg_stat_statements WHERE query LIKE '%FROM pg_advisory_xact_lock%'`)/n, pg.number(`SELECT sum(calls) FROM pg_stat_statements`)/n)
			crowd.checkAnswers(t)
		})
	}
}

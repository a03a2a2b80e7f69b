package postgres_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir"
	"github.com/weirstream/weir/connector/connectortest"
	"github.com/weirstream/weir/connector/postgres"
	"github.com/weirstream/weir/internal/postgrestest"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/ops"
)

var registry = ops.Standard().With(postgres.Read{}, postgres.Changes{}, postgres.Write{}, postgres.Lookup{}, brake{})

func TestMain(m *testing.M) { connectortest.Main(m, registry) }

// trial is one test, with a database to itself.
type trial struct {
	*testing.T
	postgrestest.Database
}

// onOneServer spares each test a cluster of its own.
func onOneServer(t *testing.T, tests map[string]func(trial)) {
	t.Parallel()
	server := postgrestest.Start(t)
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(trial{t, server.NewDatabase(t)})
		})
	}
}

// onOwnServers is for tests that stop their server.
func onOwnServers(t *testing.T, tests map[string]func(trial, *postgrestest.Server)) {
	t.Parallel()
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := postgrestest.Start(t)
			test(trial{t, server.Database}, server)
		})
	}
}

// asRole returns the trial of a new role, which is given the grants, such as "SELECT ON t".
func (t trial) asRole(name string, grants ...string) trial {
	t.Exec("CREATE ROLE " + name + " LOGIN PASSWORD '" + postgrestest.Password + "'")
	for _, grant := range grants {
		t.Exec("GRANT " + grant + " TO " + name)
	}
	t.URL = strings.Replace(t.URL, postgrestest.User, name, 1)
	return t
}

// pipeline chains operators, each the inside of a YAML flow mapping in which URL stands
// for the database's. They are called a, b and so on.
func (t trial) pipeline(operators ...string) *connectortest.Pipeline {
	yaml := "operators:\n"
	for i, settings := range operators {
		if i > 0 {
			settings += fmt.Sprintf(", from: %c", 'a'+i-1)
		}
		yaml += fmt.Sprintf("  %c: {%s}\n", 'a'+i, strings.ReplaceAll(settings, "URL", `url: "`+t.URL+`"`))
	}
	return connectortest.NewPipeline(t, yaml)
}

const toFile = `type: write, path: "${here}/out.jsonl"`

// fromLines returns an operator that reads the lines.
func (t trial) fromLines(schema string, lines ...string) string {
	path := filepath.Join(t.TempDir(), "in.jsonl")
	t.must(os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o600))
	return fmt.Sprintf("type: read, path: %q, schema: %q", path, schema)
}

func (t trial) must(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func run(p *connectortest.Pipeline) error {
	job, err := p.TryStart()
	if err != nil {
		return err
	}
	return job.Wait()
}

func (t trial) stop(job *weir.Job) {
	t.Helper()
	t.must(job.Stop(t.Context()))
	t.must(job.Wait())
}

func (t trial) send(job *weir.Job, lines ...string) {
	t.Helper()
	t.must(job.Send(t.Context(), "a", operator.Delivery{Records: []byte(strings.Join(lines, "\n") + "\n")}))
}

func (t trial) equal(got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func (t trial) fails(err error, want ...string) {
	t.Helper()
	for _, part := range want {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("want an error with %q, got %v", part, err)
		}
	}
}

func (t trial) awaitFailure(job *weir.Job, want ...string) {
	t.Helper()
	connectortest.Await(t, "the run to fail", func() bool {
		select {
		case <-job.Done():
			return true
		default:
			return false
		}
	})
	t.fails(job.Wait(), want...)
}

// refuses wants a run to fail, at its check or later.
func (t trial) refuses(p *connectortest.Pipeline, want ...string) {
	t.Helper()
	if job, err := p.TryStart(); err != nil {
		t.fails(err, want...)
	} else {
		t.awaitFailure(job, want...)
	}
}

func (t trial) awaitRows(sql string, want ...string) {
	t.Helper()
	session := t.Connect()
	defer session.Close()
	connectortest.Await(t, fmt.Sprintf("%s to give %q", sql, want), func() bool { return slices.Equal(session.Exec(sql), want) })
}

func (t trial) awaitLines(p *connectortest.Pipeline, want ...string) {
	t.Helper()
	connectortest.Await(t, fmt.Sprint(want), func() bool { return len(p.Lines("out.jsonl")) >= len(want) })
	t.equal(p.Lines("out.jsonl"), want...)
}

// rejected checks that each reject's message has its part.
func (t trial) rejected(p *connectortest.Pipeline, parts ...string) {
	t.Helper()
	lines := p.Lines("rejects.jsonl")
	if len(lines) != len(parts) {
		t.Fatalf("want %d rejects, got %q", len(parts), lines)
	}
	for i, line := range lines {
		var reject struct{ Message string }
		if t.must(json.Unmarshal([]byte(line), &reject)); !strings.Contains(reject.Message, parts[i]) {
			t.Errorf("want %q in %s", parts[i], line)
		}
	}
}

// figure returns an operator's counter or gauge.
func figure(job *weir.Job, name, figure string) int64 {
	operators := job.Status().Operators
	status := operators[slices.IndexFunc(operators, func(o weir.OperatorStatus) bool { return o.Name == name })]
	return status.Counters[figure] + status.Gauges[figure]
}

func (t trial) awaitFigure(job *weir.Job, name, of string, want int64) {
	t.Helper()
	connectortest.Await(t, fmt.Sprintf("%s of %s to be %d", of, name, want), func() bool { return figure(job, name, of) == want })
}

func TestSuite(t *testing.T) {
	t.Parallel()
	connectortest.Run(t, func(t *testing.T) connectortest.Server {
		const (
			source = "CREATE TABLE source (n bigserial PRIMARY KEY, id text, text text)"
			sink   = "CREATE TABLE sink (id bigint, text text)"
		)
		server := postgrestest.Start(t)
		server.Exec(source + "; " + sink)
		link := connectortest.NewLink(t, server.Address)
		url := server.Through(link.Address).URL
		return connectortest.Server{
			Source: "type: postgres_read\ntable: source\ncursor: n\nevery: 10ms\nschema: 'id: int, text: string'\nurl: " + url,
			Sink:   "type: postgres_write\ntable: sink\nurl: " + url,
			Outside: &connectortest.Outside{
				Link: link,
				Source: connectortest.Place{
					Replace: func() { server.Exec("DROP TABLE source; " + source) },
					Backup:  func() func() { return server.Dump("source") },
				},
				Sink: connectortest.Place{
					Replace: func() { server.Exec("DROP TABLE sink; " + sink) },
					Backup:  func() func() { return server.Dump("sink", "weir_commits") },
				},
			},
			Put: func(records []connectortest.Record) {
				array, _ := json.Marshal(records)
				server.Exec(fmt.Sprintf("INSERT INTO source (id, text) SELECT * FROM json_to_recordset($j$%s$j$) r (id text, text text)", array))
			},
			PutBad: func() { server.Exec("INSERT INTO source (id) VALUES ('many')") },
			Got: func() (records []connectortest.Record) {
				if err := json.Unmarshal([]byte(server.Exec("SELECT coalesce(json_agg(sink), '[]') FROM sink")[0]), &records); err != nil {
					t.Fatal(err)
				}
				return records
			},
			Restart: server.Restart,
		}
	})
}

func TestExample(t *testing.T) {
	db := trial{t, postgrestest.Start(t).Database}
	setup, err := os.ReadFile("../../examples/postgres/setup.sql")
	db.must(err)
	yaml, err := os.ReadFile("../../examples/postgres/pipeline.yaml")
	db.must(err)
	db.Exec(string(setup))
	t.Setenv("DATABASE_URL", db.URL)
	job := connectortest.NewPipeline(t, string(yaml)).Start()
	db.awaitRows("SELECT to_regclass('spending')", "spending")
	db.awaitRows("SELECT country, orders, spent FROM spending ORDER BY 1", "NZ|2|42.75", "PT|1|8.00")
	db.stop(job)
}

func TestDashboardExample(t *testing.T) {
	db := trial{t, postgrestest.Start(t).Database}
	setup, err := os.ReadFile("../../examples/dashboard/setup.sql")
	db.must(err)
	script, err := os.ReadFile("../../examples/dashboard/pipeline.sql")
	db.must(err)
	db.Exec(string(setup))
	job, err := db.script(strings.ReplaceAll(string(script), "url := ${env:DATABASE_URL}", "URL")).Start(t.Context())
	db.must(err)
	db.awaitRows("SELECT to_regclass('revenue'), to_regclass('best_customers')", "revenue|best_customers")
	db.awaitRows("TABLE revenue ORDER BY 1", "NZ|2|42.75", "PT|1|8.00")
	db.Exec("UPDATE customers SET country = 'PT' WHERE id = 1; DELETE FROM orders WHERE id = 3")
	db.awaitRows("TABLE revenue", "PT|2|20.50")
	db.awaitRows("TABLE best_customers ORDER BY 1", "1|Acme|12.50", "2|Bolt|8.00")
	db.stop(job)
}

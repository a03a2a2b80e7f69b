package postgrestest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// run fails the test unless the command succeeds, and returns what it printed.
func (d Database) run(command *exec.Cmd) string {
	d.t.Helper()
	var complaints strings.Builder
	command.Stderr = &complaints
	output, err := command.Output()
	if err != nil {
		d.t.Fatalf("%s: %v\n%s", command.Path, err, complaints.String())
	}
	return string(output)
}

// RunClient runs one of PostgreSQL's client programs on the database.
func (d Database) RunClient(program string, arguments ...string) (printed string) {
	d.t.Helper()
	return d.run(exec.Command(filepath.Join(d.programs, program), append(arguments, "--dbname", d.URL)...))
}

// Dump copies the tables that match the patterns, or with none the whole database. It
// returns what drops them and loads the copy, in one transaction.
func (d Database) Dump(tables ...string) (restore func()) {
	d.t.Helper()
	arguments := []string{"--clean", "--if-exists"}
	for _, table := range tables {
		arguments = append(arguments, "--table", table)
	}
	script := d.RunClient("pg_dump", arguments...)
	return func() {
		d.t.Helper()
		psql := exec.Command(filepath.Join(d.programs, "psql"), "--no-psqlrc", "--single-transaction", "--set=ON_ERROR_STOP=1", "--file=-", d.URL)
		psql.Stdin = strings.NewReader(script)
		d.run(psql)
	}
}

// Backup copies the running cluster. It returns what crashes the server and starts the copy
// in its place: on the same timeline or, as a replica that is promoted, on a new one.
func (s *Server) Backup() (restore func(promote bool)) {
	s.t.Helper()
	s.run(s.command("pg_basebackup", "--pgdata=backup", "--checkpoint=fast", "--no-sync", "--dbname", s.URL))
	return func(promote bool) {
		s.t.Helper()
		s.swapIn("backup")
		if promote {
			must(s.t, os.WriteFile(filepath.Join(s.folder, "data", "standby.signal"), nil, 0o644)) //nolint:gosec // the server is another user
		}
		if s.Resume(); promote {
			s.Exec("SELECT pg_promote()")
		}
	}
}

// ColdBackup copies the cluster's files while it is stopped, so that it starts from them with no recovery.
func (s *Server) ColdBackup() (restore func()) {
	s.t.Helper()
	s.Stop()
	s.run(exec.Command("cp", "-a", filepath.Join(s.folder, "data"), filepath.Join(s.folder, "cold")))
	s.Resume()
	return func() {
		s.swapIn("cold")
		s.Resume()
	}
}

func (s *Server) swapIn(backup string) {
	s.Crash()
	data := filepath.Join(s.folder, "data")
	must(s.t, os.RemoveAll(data))
	must(s.t, os.Rename(filepath.Join(s.folder, backup), data))
}

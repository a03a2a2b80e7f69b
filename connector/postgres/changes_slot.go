package postgres

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pglogrepl"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/operator"
)

// runName names the sessions of one run of a source, and the slot and publication that it makes.
// So any run can tell from the server alone whose they are, and which of two is newer.
type runName struct {
	prefix, operator, history string
	epoch                     uint64 // 0 in a run without checkpoints
}

var (
	notInSlotNames = regexp.MustCompile(`[^a-z0-9]+`)
	runSuffix      = regexp.MustCompile(`^([0-9a-f]{6})_([a-z0-9]+)_([0-9]+)$`)
)

func shortHash(text string) string { return fmt.Sprintf("%.3x", sha256.Sum256([]byte(text))) }

// prefixOf starts the names of all of a pipeline's runs.
func prefixOf(pipeline string) string {
	return fmt.Sprintf("weir_%.14s_%s_", notInSlotNames.ReplaceAllString(strings.ToLower(pipeline), "_"), shortHash(pipeline))
}

func newRunName(info operator.Info) runName {
	recovery := info.Recovery()
	return runName{prefixOf(recovery.Pipeline), shortHash(info.Name()), strings.ToLower(cmp.Or(recovery.ID, rand.Text()[:12])), recovery.Epoch}
}

func (n runName) String() string {
	return fmt.Sprintf("%s%s_%s_%d", n.prefix, n.operator, n.history, n.epoch)
}

func (n runName) isTemporary() bool { return n.epoch == 0 }

// goesOnWith reports whether the two are runs of one source in one history.
func (n runName) goesOnWith(other runName) bool {
	return n.operator == other.operator && n.history == other.history
}

// trace is a session of a pipeline's, or a slot or publication with no pid.
type trace struct {
	runName
	pid    string
	isSlot bool
}

// findTraces returns those that a pipeline has in the database, but for the connection's own session.
func findTraces(ctx context.Context, conn *connection, prefix string) (sessions, objects []trace, err error) {
	rows, err := conn.query(ctx, `SELECT substr(name, length($1) + 1), pid, is_slot FROM (
		SELECT application_name, pid, false FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()
		UNION ALL SELECT slot_name, NULL, true FROM pg_replication_slots WHERE database = current_database() AND NOT temporary
		UNION ALL SELECT pubname, NULL, false FROM pg_publication) found (name, pid, is_slot) WHERE starts_with(name, $1) ORDER BY is_slot DESC, name`, prefix)
	for _, row := range rows {
		parts := runSuffix.FindStringSubmatch(row[0])
		if parts == nil {
			continue
		}
		epoch, err := strconv.ParseUint(parts[3], 10, 64)
		switch found := (trace{runName{prefix, parts[1], parts[2], epoch}, row[1], row[2] == "t"}); {
		case err != nil:
		case found.pid != "":
			sessions = append(sessions, found)
		default:
			objects = append(objects, found)
		}
	}
	return sessions, objects, err
}

func (t trace) isUsedBy(sessions []trace) bool {
	return slices.ContainsFunc(sessions, func(session trace) bool { return session.goesOnWith(t.runName) })
}

// claim ends the sessions that this run replaces, and drops the slots and publications that no run will use again.
func (f *feed) claim(ctx context.Context, conn *connection, isNew bool) error {
	sessions, objects, err := findTraces(ctx, conn, f.run.prefix)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(slices.Concat(sessions, objects), func(t trace) bool { return t.goesOnWith(f.run) && t.epoch > f.run.epoch }) {
		return connector.Permanentf("a newer run of the pipeline has taken over the slot")
	}
	isReplaced := func(t trace) bool { return t.goesOnWith(f.run) || t.history == f.c.Recovery().Abandoned }
	for _, session := range sessions {
		if !isReplaced(session) {
			continue
		}
		// One that this role may not end keeps the slot busy, which is then the error.
		if _, err := conn.query(ctx, "SELECT pg_terminate_backend($1, 5000)", session.pid); err != nil && !failedWith(err, "42501") {
			return err
		}
	}
	for _, t := range objects {
		switch name, isEarlier := t.String(), isNew && t.operator == f.run.operator && !f.run.isTemporary(); {
		case name == f.progress.Slot && !isNew:
		case isReplaced(t):
			err = dropSlot(ctx, conn, name)
		case t.isUsedBy(sessions):
		case t.isTemporary():
			_ = dropPublication(ctx, conn, name) // it may be another role's
		case isEarlier && f.progress.MayDrop:
			err = dropSlot(ctx, conn, name)
		case isEarlier && t.isSlot:
			err = connector.Permanentf("the slot %s is from an earlier run of this pipeline, and this run has no saved state for it; "+
				"to resume that run, start in its working directory or name its state with --state; to drop the slot and start over, add --fresh", name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// dropSlot drops a slot and the publication of that name, if they are there.
func dropSlot(ctx context.Context, conn *connection, name string) error {
	_, err := conn.query(ctx, "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = $1 AND NOT temporary", name)
	if err != nil && !failedWith(err, "42704") { // another source of the pipeline was quicker
		return err
	}
	return dropPublication(ctx, conn, name)
}

func dropPublication(ctx context.Context, conn *connection, name string) error {
	return conn.run(ctx, "DROP PUBLICATION IF EXISTS "+quote(name))
}

// publish makes the run's publication, unless the user has named one.
func (f *feed) publish(ctx context.Context, conn *connection, layouts []layout) error {
	if f.Publication != "" {
		return checkPublication(ctx, conn, f.Publication, layouts)
	}
	if err := mayPublish(ctx, conn, layouts, f.role); err != nil {
		return err
	}
	sql, joint := "CREATE PUBLICATION "+quote(f.run.String()), " FOR TABLE "
	for _, l := range layouts {
		sql, joint = sql+joint+"ONLY "+l[0].Name, ", "
	}
	return conn.run(ctx, sql)
}

// checkSlot fails for good unless the slot has every change from the position on. It returns how far the slot is confirmed.
func (f *feed) checkSlot(ctx context.Context, conn *connection) (lsn, error) {
	name := f.progress.Slot
	rows, err := conn.query(ctx, "SELECT confirmed_flush_lsn, wal_status FROM pg_replication_slots WHERE slot_name = $1 AND database = current_database()", name)
	switch {
	case err != nil:
		return 0, err
	case len(rows) == 0:
		return 0, f.lost(fmt.Sprintf("the slot %s has gone, as when it is dropped, or after a failover", name))
	case rows[0][1] == "lost":
		return 0, f.lost(fmt.Sprintf("the server has removed log that the slot %s needed; see max_slot_wal_keep_size", name))
	}
	confirmed, err := pglogrepl.ParseLSN(rows[0][0])
	if err == nil && confirmed > f.progress.At {
		return 0, f.lost(fmt.Sprintf("the slot %s has moved to %s, past this run's position %s, as when another client has read from it "+
			"or the run has gone back to an older checkpoint", name, confirmed, f.progress.At))
	}
	return confirmed, err
}

// DropSlots drops the replication slots and publications that runs of a pipeline have made in the
// database, and returns their names. It drops none while such a run is connected.
func (c Changes) DropSlots(ctx context.Context, pipeline string) (dropped []string, err error) {
	err = c.visit(ctx, func(ctx context.Context, conn *connection) error {
		sessions, objects, err := findTraces(ctx, conn, prefixOf(pipeline))
		if err != nil {
			return err
		} else if len(sessions) > 0 {
			return connector.Permanent(errors.New("the pipeline is still connected, as the server's process " + sessions[0].pid + "; stop it first"))
		}
		for _, t := range objects {
			if name := t.String(); !slices.Contains(dropped, name) {
				if err := dropSlot(ctx, conn, name); err != nil {
					return err
				}
				dropped = append(dropped, name)
			}
		}
		return nil
	})
	return dropped, err
}

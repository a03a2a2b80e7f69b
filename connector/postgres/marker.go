package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/weirstream/weir/connector"
	"github.com/weirstream/weir/operator"
)

// A marker is a second row that a sink has in the table of ledgers, by which a run with no
// state finds the output of an earlier history. Its operator is the label, and its epoch 0.
// Its checkpoint is 1 while the target has rows of that history.

func (l *ledger) label() string {
	return fmt.Sprintf("%s of %s into %s", l.sink, l.recovery.Pipeline, quote(l.target.table))
}

func (l *ledger) mark(ctx context.Context, conn *connection) error {
	_, err := conn.query(ctx, fmt.Sprintf(`INSERT INTO %s (history, operator, epoch, checkpoint, committed_at)
		VALUES ($1, $2, 0, 1, clock_timestamp()) ON CONFLICT (history, operator) DO NOTHING`, l.name), l.recovery.ID, l.label())
	return err
}

// refuseEarlierOutput is for a sink that has committed nothing yet. The first release left no
// markers, so any of its sinks that had this one's name counts.
func (l *ledger) refuseEarlierOutput(ctx context.Context, conn *connection) error {
	if l.MayRepeat {
		return nil
	}
	if err := conn.lock(ctx, l.label()); err != nil {
		return err
	}
	earlier, err := conn.value(ctx, fmt.Sprintf(`SELECT EXISTS (SELECT FROM %s l WHERE history <> $1 AND checkpoint > 0
		AND (operator = $2 OR operator = $3 AND NOT EXISTS (SELECT FROM %[1]s WHERE history = l.history AND epoch = 0)))`, l.name),
		l.recovery.ID, l.label(), l.sink)
	if err != nil || earlier != "t" {
		return err
	}
	if empty, err := isEmpty(ctx, conn, l.target); err != nil {
		return err
	} else if !empty {
		return l.earlierOutput()
	}
	_, err = conn.query(ctx, fmt.Sprintf("UPDATE %s SET checkpoint = 0 WHERE operator = $1 AND epoch = 0", l.name), l.label())
	return err
}

// refuseRival comes before the first commit, since another history may have begun beside this one.
func (l *ledger) refuseRival(ctx context.Context, conn *connection) error {
	if l.MayRepeat {
		return nil
	}
	if err := conn.lock(ctx, l.label()); err != nil {
		return err
	}
	rival, err := conn.value(ctx, fmt.Sprintf("SELECT EXISTS (SELECT FROM %s WHERE history <> $1 AND operator = $2 AND checkpoint > 0)", l.name),
		l.recovery.ID, l.label())
	if rival == "t" {
		return l.earlierOutput()
	}
	return err
}

func (l *ledger) earlierOutput() error {
	return connector.Permanent(operator.EarlierOutput(fmt.Sprintf("table %s has rows from an earlier run of this pipeline", l.target)))
}

// isEmpty reports whether the role can see that a table has no rows, or that there is none.
func isEmpty(ctx context.Context, conn *connection, name tableName) (bool, error) {
	t, err := describe(ctx, conn, name)
	if errors.Is(err, errNoTable) {
		return true, nil
	} else if err != nil || !t.readable || t.secured {
		return false, err
	}
	filled, err := conn.value(ctx, fmt.Sprintf("SELECT EXISTS (SELECT FROM %s)", name))
	return filled == "f", err
}

// supplant notes, in the open transaction, that the target no longer has the rows of this sink's other
// histories. One that is resumed, or is still running, then finds its commits missing.
func (l *ledger) supplant(ctx context.Context, conn *connection) error {
	_, err := conn.query(ctx, fmt.Sprintf(`UPDATE %s SET checkpoint = 0 WHERE operator IN ($2, $3)
		AND history IN (SELECT history FROM %[1]s WHERE history <> $1 AND operator = $2)`, l.name), l.recovery.ID, l.label(), l.sink)
	return err
}

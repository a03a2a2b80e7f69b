package operator

// Mode says whether the rows of a stream may be taken back.
type Mode uint8

// The modes. A stream that is made of others has the last of theirs.
const (
	// AppendOnly rows stand for good.
	AppendOnly Mode = iota
	// Revised rows are early results, each of which the next one of its group replaces. An input that takes
	// changes gets a delete for that. To any other, each new result is a plain row.
	Revised
	// Changing rows are inserts into a table and deletes from it, as [tuple.Batch.Weights] says. Those of one
	// epoch come in any order, so a delete may come before its insert. A time is that of the change.
	Changing
)

// Changes says what an input does with a stream that is not [AppendOnly].
type Changes uint8

// The ways to deal with changes.
const (
	// RefuseChanges fails the check for a [Changing] stream. The operator never gets a delete.
	RefuseChanges Changes = iota
	// PassChanges is for an operator whose results each come of one row, and always the same results of the
	// same row. They have that row's weight, and the outputs have the input's mode.
	PassChanges
	// TakeChanges is for an operator that keeps track of inserts and deletes itself.
	TakeChanges
	// SettleChanges is RefuseChanges, but holds [Revised] rows back until they are final: until the
	// watermark has passed them, or the input has ended.
	SettleChanges
)

// Log lets a sink take a [Changing] stream as plain rows, of which the first column is [ChangeColumn]. They
// come a whole epoch at a time, without the changes that cancel, and with no checkpoint among them.
type Log struct {
	// Updates has a delete and an insert of one key come as one row, if there is a key.
	// Otherwise all the deletes of an epoch come before its inserts.
	Updates bool
	// Key has the expressions of that key; by default it is the stream's own.
	Key []string
	// Before adds a last column, [BeforeColumn]: a struct of what an update has replaced, or null.
	Before bool
}

// The columns that a [Log] adds.
const (
	ChangeColumn = "_change"
	BeforeColumn = "_before"
)

// The values of [ChangeColumn].
const (
	Insert = "insert"
	Update = "update"
	Delete = "delete"
)

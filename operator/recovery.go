package operator

// Recovery tells an instance how its run stands to the checkpoints.
type Recovery struct {
	// Pipeline is the pipeline's name.
	Pipeline string
	// Enabled says that the run takes checkpoints. If not, the fields after Fresh are zero.
	Enabled bool
	// Fresh says that the user has let this operator start over, by --fresh or --drop-state.
	// Without it, a sink that has no saved state must neither replace nor repeat the
	// output of an earlier run, and returns [EarlierOutput] if it finds some.
	Fresh bool
	// ID names the history of checkpoints that the run goes on with. It is made of
	// letters and digits, and is new after --fresh.
	ID string
	// Abandoned is the ID that --fresh has just put an end to, if no kept checkpoint has it.
	// What that history left unfinished may be cleared away.
	Abandoned string
	// Epoch is greater than that of every earlier writer of the state, which may still
	// be alive. It rises too when a failed run restarts itself.
	Epoch uint64
	// Restored is the number of the checkpoint that the run started from, or 0.
	Restored uint64
	// Committed says that the sinks are known to have committed that checkpoint.
	Committed bool
	// Latest is the greatest number that an earlier run may have committed. It is more
	// than Restored after --from, or if the newest checkpoint was damaged.
	Latest uint64
	// Standby says that the instance is only built, to keep its session state warm, and
	// will be shut down without starting. It must claim and change nothing.
	Standby bool
}

// EarlierOutput is the error by which a sink refuses to start without [Recovery.Fresh].
// Found says what is there, such as "out.csv has rows already". The engine adds the ways on.
func EarlierOutput(found string) error { return &EarlierOutputError{found} }

// EarlierOutputError is the error that [EarlierOutput] makes.
type EarlierOutputError struct{ Found string }

func (e *EarlierOutputError) Error() string {
	return e.Found + ", and this run has no saved state for it"
}

// Passing marks an error as one that may go away, such as a lost connection. A run
// with checkpoints then restarts from the last one, after a pause and a few times only,
// if all its sources can replay.
func Passing(err error) error { return &PassingError{err} }

// PassingError is the error that [Passing] makes.
type PassingError struct{ Err error }

func (e *PassingError) Error() string { return e.Err.Error() }
func (e *PassingError) Unwrap() error { return e.Err }

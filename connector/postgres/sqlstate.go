package postgres

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/weirstream/weir/connector"
)

// SQLSTATE codes, and classes of them. An error that is in neither of the first two lists fails the run.
var (
	transientCodes = []string{
		"08", "57", // a lost connection, a shutdown or a cancelled statement
		"40", "55006", "55P03", // a deadlock, or something that another session holds
		"53000", "53100", "53200", "53300", // no room on disk, in memory or for connections
		"58000", "58030", "72", // an I/O error, or a snapshot that has grown too old
		"25P03", "25P04", "25006", // a transaction's timeout, or a primary that has become a replica
	}
	rowCodes = []string{
		"22", "23", "44", // bad data, a constraint, or a view's check
		"54000", "54001", // a value that is too large or too deeply nested
		"P0", "09", "20", "21", "27", "38000", // what a trigger has made of the row
	}
	// serverCodes are never a row's fault, even if a trigger raises them or a value's parser meets them.
	serverCodes = []string{"2200H", "25", "28", "42501", "53", "55", "58", "XX001", "XX002"}
	// exhausted are the routines that speak of a limit when the server, and not a value, has reached it.
	exhausted = []string{"GetNewTransactionId", "GetNewMultiXactId", "CommandCounterIncrement", "mdextend", "mdzeroextend"}
)

// classify marks the errors that another try would not mend.
func classify(err error) error {
	if err != nil && !isTransient(err) {
		return connector.Permanent(err)
	}
	return err
}

func isTransient(err error) bool {
	if connector.IsPermanent(err) {
		return false
	}
	answer, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return !lacksTrustedTLS(err)
	}
	closedDatabase := answer.Code == "55000" && answer.SeverityUnlocalized == "FATAL"
	return hasCode(answer, transientCodes...) || closedDatabase
}

func lacksTrustedTLS(err error) bool {
	return connector.IsUntrusted(err) || strings.Contains(err.Error(), "server refused TLS") // pgconn gives that no type
}

// refusal returns the server's complaint if the error is the fault of some row's values.
func refusal(err error) error {
	answer, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || !blamesRow(answer) {
		return nil
	}
	message := answer.Message
	if _, column, found := strings.Cut(answer.Where, ", column "); found {
		name, _, _ := strings.Cut(column, ": ")
		message = fmt.Sprintf("column %s: %s", name, message)
	}
	return fmt.Errorf("%s (SQLSTATE %s)", message, answer.Code)
}

func blamesRow(answer *pgconn.PgError) bool {
	switch {
	case answer.Routine == "ExecWithCheckOptions": // a policy's check has the code of a missing privilege
		return true
	case hasCode(answer, transientCodes...), hasCode(answer, serverCodes...), slices.Contains(exhausted, answer.Routine):
		return false
	}
	// A trigger may raise any code, and so may the parser of a type such as tsquery or regclass.
	raised := answer.Routine == "exec_stmt_raise"
	unparsed := strings.Contains(answer.Where, ", column ") || strings.Contains(answer.Where, "portal parameter $") ||
		answer.Code == "42601" && answer.Position == 0 && answer.Where == ""
	return hasCode(answer, rowCodes...) || raised || unparsed
}

func hasCode(answer *pgconn.PgError, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(answer.Code, prefix) })
}

// failedWith reports whether the error is the server's, with that code.
func failedWith(err error, code string) bool {
	answer, ok := errors.AsType[*pgconn.PgError](err)
	return ok && answer.Code == code
}

// Package crashtest kills and freezes real weir processes at random moments, and
// compares what they wrote with the output of an undisturbed run. It has only tests:
//
//	go test ./internal/crashtest                        a few kills and takeovers
//	go test ./internal/crashtest -v -long -seed 7       200 kills and 20 takeovers for each store
//	go test ./internal/crashtest -v -long -spill        the same, with all state on disk
package crashtest

// Package bubble runs the engine on a fake clock.
package bubble

import (
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
)

// Run runs f with a fake clock, and adds to its error the goroutines that it leaves behind.
func Run(t *testing.T, f func(*testing.T) error) (err error) {
	var leaked []string
	defer func() {
		if len(leaked) > 0 {
			_ = recover() // synctest panics over the same goroutines, which would end every test
			err = errors.Join(err, fmt.Errorf("goroutines were left behind:\n%s", strings.Join(leaked, "\n\n")))
		}
	}()
	synctest.Test(t, func(t *testing.T) {
		before := goroutinesInBubble()
		// Cleanups run last first, so this one sees what those of the test have not ended.
		t.Cleanup(func() {
			synctest.Wait()
			for id, stack := range goroutinesInBubble() {
				if before[id] == "" {
					leaked = append(leaked, stack)
				}
			}
			slices.Sort(leaked)
		})
		err = f(t)
	})
	return err
}

var stackHeader = regexp.MustCompile(`^goroutine (\d+) .*synctest bubble (\d+)`)

// goroutinesInBubble returns the stacks of the caller's bubble, by goroutine id.
func goroutinesInBubble() map[string]string {
	dump := make([]byte, 1<<16)
	size := runtime.Stack(dump, true)
	for ; size == len(dump); size = runtime.Stack(dump, true) {
		dump = make([]byte, 2*len(dump))
	}
	stacks, own := map[string]string{}, stackHeader.FindSubmatch(dump) // the caller comes first
	for stack := range strings.SplitSeq(string(dump[:size]), "\n\n") {
		if header := stackHeader.FindStringSubmatch(stack); header != nil && own != nil && header[2] == string(own[2]) {
			stacks[header[1]] = stack
		}
	}
	return stacks
}

package checkpoint_test

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/checkpoint"
)

// everyDamage runs a test for each way of spoiling a file.
func everyDamage(t *testing.T, test func(w *world, spoil func(name string))) {
	for name, spoiled := range map[string]func([]byte) []byte{
		"emptied":     func([]byte) []byte { return nil },
		"cut short":   func(data []byte) []byte { return data[:len(data)-1] },
		"zeroed":      func(data []byte) []byte { return make([]byte, len(data)) },
		"one bit off": func(data []byte) []byte { data[len(data)-3] ^= 1; return data },
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) { test(w, func(name string) { w.files[name] = spoiled(w.files[name]) }) })
		})
	}
}

func (r *run) wantLogged(text string) *run {
	r.Helper()
	if !strings.Contains(r.log.String(), text) {
		r.Errorf("want %q in the log: %s", text, &r.log)
	}
	return r
}

func TestDamageFallsBackOnceAndThenRefuses(t *testing.T) {
	for _, kind := range []string{".manifest", ".blocks"} {
		everyDamage(t, func(w *world, spoil func(string)) {
			w.resume().publish(1, 2).release()
			spoil("data/1-2" + kind)
			files := maps.Clone(w.files)
			if r := w.resume().wantRestored(1).wantLogged("data/1-2" + kind + " is damaged").release(); r.LastNumber() != 2 {
				w.Errorf("the numbers go on from %d", r.LastNumber())
			}
			w.files = files
			delete(w.files, "data/1-1"+kind)
			before := w.names("")
			w.wantError(w.newRun(lease).acquire(checkpoint.AcquireOptions{}), "1-2"+kind, "1-1"+kind+" is damaged: it is missing", "--fresh")
			if !slices.Equal(w.names(""), before) {
				w.Errorf("the refusal left %v", w.names(""))
			}
		})
	}
}

func TestADamagedNewestRecordIsPassedOverAndItsNumbersAreNotUsedAgain(t *testing.T) {
	everyDamage(t, func(w *world, spoil func(string)) {
		w.startSleeper().publish(1, 1).publish(100, 100)
		newest := slices.Max(w.names("log/"))
		spoil(newest)
		r := w.resume().wantRestored(1).wantLogged(newest + " is damaged")
		if r.LastNumber() != 100 {
			w.Errorf("the numbers go on from %d", r.LastNumber())
		}
		w.resumeAfter(r.publish(101, 101)).wantRestored(101)
	})
}

func TestALogThatCannotBeReadIsNotAnEmptyOne(t *testing.T) {
	for _, wayOut := range []checkpoint.Start{{Fresh: true}, {Kept: "two"}} {
		everyDamage(t, func(w *world, spoil func(string)) {
			r := w.resume().publish(1, 2)
			w.must(r.Keep(w.Context(), "two"))
			for _, name := range r.release().names("log/") {
				spoil(name)
			}
			w.wantError(w.newRun(lease).acquire(checkpoint.AcquireOptions{}), "log/", "is damaged", "--from")
			w.resumeAfter(w.start(wayOut).publish(3, 3)).wantRestored(3)
		})
	}
}

func TestADamagedKeptFileStopsCollection(t *testing.T) {
	everyDamage(t, func(w *world, spoil func(string)) {
		r := w.resume().publish(1, 1)
		w.must(r.Keep(w.Context(), "one"))
		copied := slices.Clone(w.files["kept/one"])
		spoil("kept/one")
		r.publish(2, 9).release().wantLogged("kept/one is damaged")
		w.wantError(w.newRun(lease).acquire(checkpoint.AcquireOptions{Start: checkpoint.Start{Kept: "one"}}), "kept/one is damaged")
		w.files["kept/one"] = copied
		w.start(checkpoint.Start{Kept: "one"}).wantRestored(1)
	})
}

func TestALaterFormatIsRefusedAndNotPassedOver(t *testing.T) {
	for _, folder := range []string{"log/", "data/"} {
		inWorld(t, func(w *world) {
			w.resume().publish(1, 2).release()
			newest := slices.Max(w.names(folder))
			w.files[newest] = bytes.Replace(w.files[newest], []byte("weir 2 "), []byte("weir 3 "), 1)
			w.wantError(w.newRun(lease).acquire(checkpoint.AcquireOptions{}), newest, "format 3", "later version")
		})
	}
}

func TestAnOutageIsNotDamage(t *testing.T) {
	inWorld(t, func(w *world) {
		w.resume().publish(1, 2).release()
		r := w.newRun(lease)
		r.intercept = func(call string, do func() error) error {
			if call == "read data/1-2.blocks" {
				return errOutage
			}
			return do()
		}
		if err := r.acquire(checkpoint.AcquireOptions{}); !errors.Is(err, checkpoint.ErrUnavailable) {
			w.Errorf("got %v and %+v", err, r.restored)
		}
	})
}

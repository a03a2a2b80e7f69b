package connectortest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Outside is what the suite needs to change the world behind a pipeline's back. Each
// [Trial] fails unless it has what it needs, or is exempt.
type Outside struct {
	// Source and Sink are where those read and write. A change to one must leave the other
	// alone, which may take two servers.
	Source, Sink Place
	// Link lies between the source and its server, and may serve the sink too. The funcs of
	// [Server] must not depend on it.
	Link *Link
	// Exempt gives the reason for each trial that has no meaning for the connector.
	Exempt map[Trial]string
}

// Place is a topic, stream, session or table.
type Place struct {
	// Replace deletes it, and makes an empty one of the same name.
	Replace func()
	// Backup copies it as it is, and returns what takes it back to that copy.
	Backup func() (restore func())
}

// Trial names some tests of what a connector does when the outside is not as it left it.
type Trial string

// The trials. In the first four a place changes while the pipeline is stopped, while it
// runs, and while its link is cut. The run must fail, and so must the next, with an error
// that advises --drop-state. A run that drops the operator's state must then work.
const (
	SourceReplaced Trial = "source replaced" // needs Source.Replace
	SourceRestored Trial = "source restored" // needs Source.Backup
	SinkReplaced   Trial = "sink replaced"   // needs Sink.Replace
	SinkRestored   Trial = "sink restored"   // needs Sink.Backup
	// SecondRun runs a pipeline again without its state, which the sink must refuse until
	// the run is fresh. It must not refuse a pipeline of another name.
	SecondRun Trial = "second run"
	// Outage cuts and freezes the Link under a source that has follow_clock. Event time must
	// run on while the server is quiet, and stand while it is out of reach.
	Outage Trial = "outage"
)

// moment says what the pipeline is doing when a place changes.
type moment string

const (
	stopped moment = "while stopped"
	running moment = "while running"
	cutOff  moment = "while cut off"
)

func outsideTests() map[string]func(*trial) {
	tests := map[string]func(*trial){
		string(SecondRun):          (*trial).secondRun,
		string(Outage) + " cut":    func(t *trial) { t.outage((*Link).Cut) },
		string(Outage) + " frozen": func(t *trial) { t.outage((*Link).Freeze) },
	}
	for _, which := range []Trial{SourceReplaced, SourceRestored, SinkReplaced, SinkRestored} {
		for _, when := range []moment{stopped, running, cutOff} {
			tests[fmt.Sprint(which, " ", when)] = func(t *trial) { t.changedPlace(which, when) }
		}
	}
	return tests
}

func (t *trial) skipIfExempt(which Trial) {
	if t.Outside == nil {
		t.Skip("Server.Outside is not set")
	}
	if reason := t.Outside.Exempt[which]; reason != "" {
		t.Skip(reason)
	}
}

func (t *trial) need(field string, isSet bool) {
	if !isSet {
		t.Fatalf("set Outside.%s, or say in Outside.Exempt why this trial has no meaning", field)
	}
}

func (t *trial) changedPlace(which Trial, when moment) {
	t.skipIfExempt(which)
	name, field, place, link := "source", "Source", t.Outside.Source, t.Outside.Link
	if which == SinkReplaced || which == SinkRestored {
		name, field, place = "sink", "Sink", t.Outside.Sink
	}
	if when == cutOff && link == nil {
		t.Skip("Outside.Link is not set")
	}
	t.job = t.pipeline.Start()
	t.putAndAwait(10)
	change := place.Replace
	if which == SourceRestored || which == SinkRestored {
		t.need(field+".Backup", place.Backup != nil)
		change = place.Backup()
	}
	t.need(field+".Replace", change != nil)
	for range 2 { // a sink may still hold the last records, and could send them again
		t.putAndAwait(10)
	}
	must(t, t.job.Checkpoint(t.Context(), ""))

	switch when {
	case stopped:
		t.stop(t.Repeats)
	case cutOff:
		link.Cut()
	}
	change()
	firstAfter := t.count()
	if !t.Pushed {
		t.put(60) // so that the old position is there again
	}
	if when == cutOff {
		link.Mend()
	}
	for range 2 {
		t.awaitFailure("--drop-state")
	}
	if name == "source" && t.hasArrived(firstAfter) {
		t.Error("records were read from the changed place before the run failed")
	}
	t.pipeline.Config.DropState = []string{name}
	t.goOn()
	t.pipeline.Config.DropState = nil
	t.goOn()
}

func (t *trial) secondRun() {
	t.skipIfExempt(SecondRun)
	forget := func() { must(t, os.RemoveAll(filepath.Join(t.pipeline.Folder, stateFolder))) }
	t.job = t.pipeline.Start()
	t.putAndAwait(10)
	t.stop(false)
	forget()
	before := len(t.Got())
	for range 2 {
		t.awaitFailure("--fresh")
	}
	if written := len(t.Got()) - before; written > 0 {
		t.Errorf("the runs that were refused wrote %d records", written)
	}
	for _, fresh := range []bool{true, false} {
		t.pipeline.Config.Fresh = fresh
		t.goOn()
	}
	forget()
	t.pipeline.Edit("name: another\n" + t.yaml(""))
	t.goOn()
}

// outage stamps each record with the time of its making, so none may ever be late.
func (t *trial) outage(interrupt func(*Link)) {
	const (
		timing = "\nevent_time: epoch_ms(cast(text as bigint))\nmax_delay: 100ms\nidle_timeout: 400ms\nfollow_clock: true"
		length = 2 * time.Second
	)
	t.skipIfExempt(Outage)
	t.need("Link", t.Outside.Link != nil)
	t.pipeline.Edit(t.yaml(timing))
	putStamped := func() time.Time {
		now := time.Now()
		t.putTexts(slices.Repeat([]string{strconv.FormatInt(now.UnixMilli(), 10)}, 12))
		return now
	}
	awaitClock := func(stamp time.Time) {
		t.await("event time to follow the clock", func() bool { return t.watermark().After(stamp) })
	}
	t.job = t.pipeline.Start()
	stamp := putStamped()
	t.awaitAll(false)
	awaitClock(stamp)

	interrupt(t.Outside.Link)
	since := time.Now()
	stamp = putStamped()
	for ; time.Since(since) < length; time.Sleep(20 * time.Millisecond) {
		if ahead := t.watermark().Sub(since); ahead > 0 {
			t.Fatalf("event time has run %v into the outage", ahead)
		}
	}
	t.Outside.Link.Mend()
	t.awaitAll(t.Repeats)
	awaitClock(stamp)
	t.stop(t.Repeats)
}

// watermark returns the source's, or the zero time.
func (t *trial) watermark() time.Time {
	for _, status := range t.job.Status().Operators {
		if status.Name == "source" && status.Watermark != nil {
			return *status.Watermark
		}
	}
	return time.Time{}
}

func (t *trial) putAndAwait(count int) {
	t.Helper()
	t.put(count)
	t.awaitAll(false)
}

// hasArrived reports whether the sink shows a record of this id or a later one.
func (t *trial) hasArrived(first int64) bool {
	return slices.ContainsFunc(t.Got(), func(r Record) bool { return r.ID >= first })
}

// awaitFailure starts a run if there is none, and wants it to fail with the advice.
func (t *trial) awaitFailure(advice string) {
	t.Helper()
	var err error
	if t.job == nil {
		t.job, err = t.pipeline.TryStart()
	}
	if err == nil {
		nudged := time.Now()
		Await(t, "the run to fail", func() bool {
			if !t.Pushed && time.Since(nudged) > 200*time.Millisecond { // a sink may look only when it has rows
				t.put(1)
				nudged = time.Now()
			}
			return t.hasEnded()
		})
		err = t.job.Wait()
	}
	if t.job = nil; err == nil || !strings.Contains(err.Error(), advice) {
		t.Fatalf("want an error that advises %s, got: %v", advice, err)
	}
	t.Log(err)
}

// goOn wants a new run to deliver new records, and stops it. It puts them again and again,
// since a source that starts over may see none from before its start.
func (t *trial) goOn() {
	t.Helper()
	t.job = t.pipeline.Start()
	first := t.count()
	t.await("a new record to arrive", func() bool {
		t.put(1)
		return t.hasArrived(first)
	})
	must(t, t.job.Stop(t.Context()))
	must(t, t.job.Wait())
	t.job = nil
}

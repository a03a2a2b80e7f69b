package checkpoint

import "time"

// PostponeRenewals silences the writer, while its records go on promising the same lease.
func (w *Writer) PostponeRenewals() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.duration = 1000 * time.Hour
	w.renewal.Stop()
}

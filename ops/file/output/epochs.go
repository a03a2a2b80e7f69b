package output

import "slices"

// A log's files are completed only between epochs, and then all at once. Those that show therefore
// always hold whole epochs, and all the epochs before them.

// endEpoch completes the files if any is due.
func (r *rolling) endEpoch() error {
	r.isMidEpoch = false
	return r.completeTogether()
}

func (r *rolling) completeTogether() error {
	oldest := r.oldestIncomplete()
	// Uploads end one by one, so their files show only once no others are under way.
	if oldest == nil || r.isMidEpoch || r.uploader != nil && r.recovery.Enabled && slices.ContainsFunc(r.parts, awaitsCheckpoint) {
		return nil
	}
	if !r.isFull && len(r.byFolder) < r.maxIncomplete && (r.Age == 0 || r.left(oldest) > 0) {
		return nil
	}
	r.isFull = false
	return r.settle(r.completeWhile(anyPart))
}

func awaitsCheckpoint(p *part) bool { return p.Complete && !p.covered }

// uploadTogether has all the saved objects uploaded again if any must be, since none has been shown then.
func uploadTogether(parts []countedPart) {
	if slices.ContainsFunc(parts, func(p countedPart) bool { return p.Part.Complete && p.Part.Receipt == "" }) {
		for i := range parts {
			parts[i].Part.Receipt = ""
		}
	}
}

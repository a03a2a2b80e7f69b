package expr

// These functions work on whole JSON documents, as compact text.

// jsonContains reports whether the value, or any part of it, includes wanted.
func jsonContains(value, wanted []byte) bool {
	if jsonIncludes(value, wanted) {
		return true
	}
	for _, child := range jsonChildren(value) {
		if jsonContains(child, wanted) {
			return true
		}
	}
	return false
}

// jsonIncludes is equality, but that an object or an array may have more than the wanted one.
func jsonIncludes(value, wanted []byte) bool {
	if !startsWith(wanted, '{') && !startsWith(wanted, '[') || !startsWith(value, wanted[0]) {
		return string(value) == string(wanted)
	}
parts:
	for wantedKey, part := range jsonChildren(wanted) {
		for key, child := range jsonChildren(value) {
			if string(key) == string(wantedKey) && jsonIncludes(child, part) {
				continue parts
			}
		}
		return false
	}
	return true
}

// appendPatched appends a value, which may be missing, with a merge patch of RFC 7396
// applied. The members that the patch names come last, as they do in DuckDB.
func appendPatched(dst, value, patch []byte) []byte {
	if !startsWith(patch, '{') {
		return append(dst, patch...)
	}
	// Each key of the patch, with what the value has there.
	patched := map[string][]byte{}
	for key := range jsonChildren(patch) {
		patched[string(key)] = nil
	}
	dst = append(dst, '{')
	empty := len(dst)
	appendKey := func(key []byte) []byte {
		return append(append(appendSeparator(dst, len(dst) > empty, ","), key...), ':')
	}
	for key, child := range jsonChildren(value) {
		if _, named := patched[string(key)]; named {
			patched[string(key)] = child
		} else if key != nil {
			dst = append(appendKey(key), child...)
		}
	}
	for key, change := range jsonChildren(patch) {
		if !startsWith(change, 'n') {
			dst = appendPatched(appendKey(key), patched[string(key)], change)
		}
	}
	return append(dst, '}')
}

// mergePatches gives null for a null patch, and the next patch for a null before it.
func mergePatches(r *row) error {
	var merged []byte
	for k := range r.args {
		switch {
		case r.isNull(k):
			merged = nil
		case merged == nil:
			merged = r.bytes(k)
		default:
			merged = appendPatched(nil, merged, r.bytes(k))
		}
	}
	appendFound(r.out, merged)
	return nil
}

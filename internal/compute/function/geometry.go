package function

// geometryType has no rules of its own: a GEOMETRY or a GEOGRAPHY is moved, and cast to its storage.
func geometryType() knownType { return knownType{} }

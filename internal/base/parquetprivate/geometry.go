package parquetprivate

// GeometrySettings is embedded in parquetio.WriterOptions.
type GeometrySettings struct {
	allowBroken bool
}

func (s *GeometrySettings) geometrySettings() *GeometrySettings { return s }

// GeometryHolder is a *parquetio.WriterOptions.
type GeometryHolder interface{ geometrySettings() *GeometrySettings }

// AllowBrokenGeometry makes a writer take invalid WKB, and state no bounds for the rows around it. EWKB then stays
// as it is too. A database needs that, since it must be able to rewrite whatever rows it already holds.
func AllowBrokenGeometry(h GeometryHolder) { h.geometrySettings().allowBroken = true }

// BrokenGeometryAllowed reports whether [AllowBrokenGeometry] was called.
func BrokenGeometryAllowed(h GeometryHolder) bool { return h.geometrySettings().allowBroken }

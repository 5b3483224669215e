package localfs

import "io/fs"

// Permissions say who may use a file or a directory. Nil stands for the system's default, which follows the umask
// and the parent directory. A value is never changed once made.
type Permissions struct {
	mode         fs.FileMode
	owner, group int    // or unassigned
	acl          string // as the system encodes it; empty for none
	defaultACL   string // of a directory
}

// unassigned is an owner or a group that is left as the system gives it to a new file.
const unassigned = -1

const (
	ownerBits fs.FileMode = 0o700
	groupBits fs.FileMode = 0o070
	otherBits fs.FileMode = 0o007

	// keptBits leaves out setuid, which has no meaning for data.
	keptBits = fs.ModePerm | fs.ModeSetgid | fs.ModeSticky
)

// Equal reports whether p and q are the same.
func (p *Permissions) Equal(q *Permissions) bool {
	return p == q || p != nil && q != nil && *p == *q
}

// Intersect returns permissions that let in only those whom both p and q let in. A nil side does not count.
func (p *Permissions) Intersect(q *Permissions) *Permissions {
	switch {
	case p == nil:
		return q
	case q == nil || *p == *q:
		return p
	}
	if p.group != q.group || p.acl != q.acl {
		group := p.group
		sameGroup := group == q.group
		p, q = p.withoutGroup(), q.withoutGroup()
		if sameGroup {
			p.group = group
		}
	}
	both := *p
	both.mode &= q.mode
	if p.owner != q.owner {
		both.owner = unassigned
	}
	return &both
}

// withoutGroup returns what is safe under any group. Whoever was in the group may now count among the others, and
// the reverse, so each class keeps only what both had. An ACL may shut out anyone, so it leaves only the owner.
func (p *Permissions) withoutGroup() *Permissions {
	shared := (p.mode >> 3) & p.mode & otherBits
	if p.acl != "" {
		shared = 0
	}
	mode := p.mode&^(groupBits|otherBits|fs.ModeSetgid) | shared<<3 | shared
	return &Permissions{mode: mode, owner: p.owner, group: unassigned}
}

// Ours returns p for working files, which stay with the user who makes them.
func (p *Permissions) Ours() *Permissions {
	if p == nil {
		return nil
	}
	ours := *p
	ours.owner = unassigned
	return &ours
}

// ForLock returns p for a lock file, which its owner must be able to open for writing.
func (p *Permissions) ForLock() *Permissions {
	if p == nil {
		return nil
	}
	lock := *p
	lock.mode = p.mode&0o666 | 0o600
	lock.defaultACL = ""
	return &lock
}

package etw

// Image is Image_Load: a program, library or driver in memory.
type Image struct {
	Base, Size      uint64
	PID             uint32
	Checksum, Stamp uint32 // from its PE header, or zero
	Path            string // as the kernel spells it
}

// Image reads the load, unload or rundown of an image, or an ImageIdentity.
func (r *Record) Image() (i Image, err error) {
	c := r.fields()
	i.Base, i.Size, i.PID = c.pointer(), c.pointer(), c.u32()
	switch {
	case r.Kind == ImageIdentity:
		i.Stamp = c.u32()
	case r.Version >= 2:
		i.Checksum, i.Stamp = c.u32(), c.u32()
		c.take(4 + int(r.Pointer) + 16) // its default base, between reserved fields
	}
	i.Path = c.wide()
	return i, c.end("an image")
}

// PDB identifies the symbols of one build of an image.
type PDB struct {
	GUID GUID
	Age  uint32
	Path string // where the linker wrote it
}

// PDB reads an ImagePDB.
func (r *Record) PDB() (base uint64, pid uint32, pdb PDB, err error) {
	c := r.fields()
	base, pid = c.pointer(), c.u32()
	pdb = PDB{ReadGUID(c.take(16)), c.u32(), c.narrow()}
	return base, pid, pdb, c.end("an image's PDB")
}

// Method is the machine code of a .NET method.
type Method struct {
	Module, Start, Size uint64
	Name                string // with its namespace and type
}

// Method reads the load, unload or rundown of a method.
func (r *Record) Method() (m Method, err error) {
	c := r.fields()
	_, m.Module, m.Start, m.Size = c.u64(), c.u64(), c.u64(), uint64(c.u32())
	c.take(8) // its token and flags
	if m.Name = c.wide(); m.Name != "" {
		m.Name += "."
	}
	m.Name += c.wide()
	return m, c.end("a .NET method")
}

// AssemblyModule reads the file that a Method's Module stands for.
func (r *Record) AssemblyModule() (module uint64, path string, err error) {
	c := r.fields()
	module = c.u64()
	c.take(16) // its assembly and flags
	path = c.wide()
	return module, path, c.end("a .NET module")
}

package fbt

import (
	"strings"
	"testing"
)

func TestAbsenceNamesEachNearFunctionOnce(t *testing.T) {
	var all []*function
	for name := range strings.FieldsSeq("vfs_read vfs_readv vfs_readlink vfs_write a_vfs_read b_vfs_read c_vfs_read vfs_readv") {
		all = append(all, &function{module: core, name: name})
	}
	all = append(all, &function{module: "ext4", name: "ext4_read"}, &function{module: core, name: "do_sys_openat2"}, &function{module: core, name: "do_sys_open1"})
	for name, want := range map[string]string{
		"__vfs_read":  "the nearest are vfs_read, a_vfs_read, vfs_readv, b_vfs_read, c_vfs_read",
		"do_sys_open": "the nearest are do_sys_openat2, do_sys_open1",
		"ext4_read":   "is in the module ext4",
		"do_fork":     "its module is not loaded",
	} {
		if got := absence(name, all).Error(); !strings.HasSuffix(got, want) {
			t.Errorf("%s: got %q, want it to end in %q", name, got, want)
		}
	}
}

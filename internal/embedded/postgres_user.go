package embedded

import (
	"errors"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// dropPrivileges arranges for the server, which refuses to run as root, to run
// as another user. Only the home's own permissions change, to let that user pass.
func (p *postgres) dropPrivileges() (err error) {
	if p.homePath, err = p.home.pathForOtherUser(); err != nil {
		return err
	}
	if err := os.Chmod(p.home.dir, 0o711); err != nil {
		return err
	}
	info, err := os.Stat(p.home.path("data"))
	if err == nil {
		if owner := info.Sys().(*syscall.Stat_t); owner.Uid != 0 {
			p.user = &syscall.Credential{Uid: owner.Uid, Gid: owner.Gid}
			return nil
		}
	}
	if p.user, err = unprivilegedUser(); err != nil || info == nil {
		return err
	}
	return p.handOver("data") // root has copied the data here, and so owns it
}

func unprivilegedUser() (*syscall.Credential, error) {
	for _, name := range []string{"postgres", "nobody"} {
		account, err := user.Lookup(name)
		if err != nil {
			continue
		}
		// Signed, because nobody is -2 on macOS.
		uid, uidErr := strconv.ParseInt(account.Uid, 10, 64)
		gid, gidErr := strconv.ParseInt(account.Gid, 10, 64)
		return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, errors.Join(uidErr, gidErr)
	}
	return nil, errors.New(`it cannot run as root, and there is no user "postgres" or "nobody" to run it as`)
}

// handOver gives a file or folder in the home to the server's user.
func (p *postgres) handOver(name string) error {
	if p.user == nil {
		return nil
	}
	return filepath.WalkDir(p.home.path(name), func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Lchown(path, int(p.user.Uid), int(p.user.Gid))
	})
}

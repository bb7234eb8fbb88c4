package embedded

import (
	"fmt"
	"syscall"
)

// signalIfOrphaned stops the program even if its supervisor is killed outright.
func signalIfOrphaned(attr *syscall.SysProcAttr, signal syscall.Signal) { attr.Pdeathsig = signal }

// pathForOtherUser names the home through the descriptor that the program
// inherits. The kernel then checks none of the folders above it, so root's
// home, or any other private directory, can stay private.
func (*home) pathForOtherUser() (string, error) { return fmt.Sprintf("/proc/self/fd/%d", homeFD), nil }

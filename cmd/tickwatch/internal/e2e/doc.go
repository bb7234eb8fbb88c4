// Package e2e tests the built binary as its users run it: real databases, real
// game server processes, real UDP and a real browser.
package e2e

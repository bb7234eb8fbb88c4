// Package soak tries the collector as the process that it is in production: its
// benchmark against a bare insert, its fault test, and its memory under abuse.
package soak

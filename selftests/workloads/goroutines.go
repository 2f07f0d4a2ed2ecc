// SPDX-License-Identifier: GPL-2.0

// Eight calls of serve() whose stacks grow and move, which block, and which go from thread to
// thread; the last is unwound by a panic. Each runs inside() three times. outside() runs only
// while no call is under way.
package main

import (
	"runtime"
	"sync"
)

//go:noinline
func inside() {}

//go:noinline
func outside() {}

//go:noinline
func deepen(levels int) byte {
	var frame [512]byte
	frame[levels] = 1
	if levels == 0 {
		inside()
		return 0
	}
	return deepen(levels-1) + frame[levels/2]
}

//go:noinline
func serve(arrived *sync.WaitGroup, fails bool) {
	inside()
	deepen(40)
	arrived.Done()
	arrived.Wait()
	runtime.Gosched()
	inside()
	if fails {
		panic("unwinds")
	}
}

func main() {
	const calls = 8
	var arrived, ended sync.WaitGroup

	outside()
	arrived.Add(calls)
	ended.Add(calls)
	for i := 1; i <= calls; i++ {
		go func(fails bool) {
			defer ended.Done()
			func() {
				defer func() { recover() }()
				serve(&arrived, fails)
			}()
		}(i == calls)
	}
	ended.Wait()
	outside()
}

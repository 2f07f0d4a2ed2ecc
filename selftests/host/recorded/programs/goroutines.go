// SPDX-License-Identifier: GPL-2.0

// Goroutines that take turns, outgrow their stacks, and recover from a fault.
package main

import "runtime"

var nowhere *int

//go:noinline
func probe() {}

//go:noinline
func work(done chan bool) {
	for i := 0; i < 3; i++ {
		probe()
		runtime.Gosched()
	}
	done <- true
}

//go:noinline
func first(done chan bool) { work(done) }

//go:noinline
func second(done chan bool) { work(done) }

//go:noinline
func descend(level int) int {
	var room [64]int
	room[level] = level
	if level == 0 {
		runtime.Gosched()
	} else {
		room[0] = descend(level - 1)
	}
	probe()
	return room[level/2]
}

//go:noinline
func grow(done chan bool) {
	descend(19)
	done <- true
}

//go:noinline
func crash() { *nowhere = 1 }

//go:noinline
func rescue() {
	recover()
	probe()
}

//go:noinline
func guard() {
	defer rescue()
	crash()
}

//go:noinline
func survive(done chan bool) {
	guard()
	probe()
	done <- true
}

func main() {
	done := make(chan bool)
	go first(done)
	go second(done)
	go grow(done)
	go survive(done)
	for i := 0; i < 4; i++ {
		<-done
		probe()
	}
}

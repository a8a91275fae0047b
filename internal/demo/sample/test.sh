#!/bin/sh
expect() {
	got=$(sh price.sh "$1")
	[ "$got" = "$2" ] || { echo "price.sh $1 gave $got, not $2"; exit 1; }
}
expect 1250 '$12.50'
expect 305 '$3.05'

#!/bin/sh
total=`sh price.sh "$1"`
day=`date +%F`
echo "$day: you owe $total"

#!/bin/sh
low=`grep -c ",0$" stock.csv`
echo "$low items are sold out"

#!/bin/sh
day=`date +%F`
tar -czf "orders-$day.tgz" orders

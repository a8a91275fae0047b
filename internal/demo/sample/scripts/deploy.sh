#!/bin/sh
release=`basename \`pwd\``
echo "deploying $release"

package guard

import (
	"slices"
	"strings"

	"pcop/internal/guard/argv"
	"pcop/internal/guard/inline"
)

const exemptIt = "; for a scratch database, the user can list this command under guard.exempt in their config"

// sqlClients run the SQL in their arguments or their input.
var sqlClients = []string{
	inline.SQL, "psql|pgcli|mysql|mariadb|mycli|mysqlsh|sqlite3|sqlite|litecli|duckdb|usql|sqlcmd|mssql-cli|sqlplus|isql|cqlsh",
	"clickhouse|clickhouse-client|cockroach|snowsql|snow|trino|presto|spark-sql|hive|beeline|influx|dolt|turso|sqlite-utils|pscale",
	"bq query", "wrangler d1 execute", "prisma|supabase db execute|query", "heroku pg:psql|psql", "fly|flyctl postgres|pg connect",
	"aws athena|rds-data|redshift-data", "gcloud spanner|sql", "rails db|dbconsole", "wp db query", "python* *manage.py dbshell", "manage.py dbshell",
}

var databaseRules = []rule{
	{
		id: "database.drop", level: Deny, why: "drops a table, a schema or a database, with all of its data",
		instead:  "keep the data under another name, as in `psql -c 'ALTER TABLE t RENAME TO t_old'`, or write a migration file" + exemptIt,
		commands: sqlClients, when: func(c *call) bool { return c.runsSQL(dropsData) },
	},
	{
		id: "database.all-rows", level: Deny, why: "deletes or overwrites every row of a table",
		instead:  "say which rows, as in `psql -c 'DELETE FROM t WHERE id = 42'`" + exemptIt,
		commands: sqlClients, when: func(c *call) bool { return c.runsSQL(changesAllRows) },
	},
	{
		id: "database.drop", level: Deny, why: "drops a database, with all of its data",
		instead: "make a new one beside it, as in `createdb app_scratch`" + exemptIt,
		commands: []string{
			"dropdb|pg_dropcluster", "mysqladmin|mariadb-admin drop", "heroku pg:reset", "turso db destroy", "influx bucket delete",
			"rails|rake ... db:drop|db:drop:*|db:purge|db:truncate_all", "mix ... ecto.drop", "sequelize|sequelize-cli db:drop", "typeorm schema:drop",
			"php *artisan db:wipe", "php|symfony ... doctrine:database:drop|doctrine:schema:drop", "console doctrine:database:drop|doctrine:schema:drop",
			"flyway clean", "liquibase drop-all|dropAll", "dotnet ef database drop", "dbmate|migrate drop", "sqlx database|db drop", "wp db drop|reset|clean",
			"python* *manage.py flush|reset_db", "manage.py|django-admin flush|reset_db",
		},
	},
	{
		id: "database.reset", level: Confirm, why: "empties the database and builds it again",
		instead: "apply only what is new, as in `npx prisma migrate deploy` or `rails db:migrate`" + exemptIt,
		commands: []string{
			"rails|rake ... db:reset|db:migrate:reset", "mix ... ecto.reset", "prisma migrate reset", "prisma db push --force-reset",
			"php *artisan migrate:fresh|migrate:reset|migrate:refresh", "supabase db reset", "sqlx|diesel database|db reset",
			"mongorestore --drop", "alembic downgrade base", "flask db downgrade base", "knex migrate:rollback --all",
		},
	},
	{
		id: "database.flush", level: Deny, why: "deletes every key", instead: "delete the keys that you mean, as in `redis-cli DEL cart:42`" + exemptIt,
		commands: []string{"redis-cli|valkey-cli|keydb-cli", "nc|ncat ... 6379|11211"}, when: flushesKeys,
	},
	{
		id: "database.flush", level: Deny, why: "empties a whole store", instead: "delete only the entries that you mean" + exemptIt,
		commands: []string{
			"rabbitmqctl reset|force_reset", "etcdctl del /| --prefix|--from-key", "cypher-shell ... match?(?)?detach?delete*",
			"curl -X|--request|-XDELETE ... *:9200/_all|*:9200/[*]",
		},
		when: func(c *call) bool { return c.Name != "curl" || c.parse(curlFlags).Value("-X --request") == "DELETE" },
	},
	{
		id: "database.collection", level: Deny, why: "drops or empties a whole collection, database or bucket",
		instead:  "give a filter, as in `mongosh --eval 'db.jobs.deleteMany({done: true})'`" + exemptIt,
		commands: []string{inline.Store, "rails runner|r *[^)].delete_all*|*[^)].destroy_all*"},
	},
}

// runsSQL reports whether any statement that a client is given passes test.
func (c *call) runsSQL(test func(statement) bool) bool {
	if slices.Contains(c.Args, ":memory:") {
		return false
	}
	backslashes := matchesWord("mysql*|mariadb|mycli|clickhouse*|bq", c.Name)
	for _, text := range append(slices.Clip(c.Args), c.Stdin) {
		if name, value, _ := strings.Cut(text, "="); strings.HasPrefix(name, "--") && !strings.ContainsAny(name, " \n") {
			text = value
		} else if argv.IsFlag(text) && text[1] != '-' {
			text = text[2:] // as in -e"DROP TABLE t"
		}
		if slices.ContainsFunc(lastingStatements(text, backslashes), test) {
			return true
		}
	}
	return false
}

func flushesKeys(c *call) bool {
	const flush = "flushall|flushdb|flush_all"
	for line := range strings.Lines(c.Stdin) {
		if matches(flush, strings.Fields(line)) {
			return true
		}
	}
	a := c.parse("-h -p -a -n -u -s --user --pass")
	return matches(flush, a.Operands) || matches("del|unlink [*]", a.Operands) ||
		matches("eval", a.Operands) && matchesWord("*flushall*|*flushdb*", strings.ToLower(a.Operand(1)))
}

-- `name = value` is an alias, and brackets quote.
SELECT TOP (5) x = a + 1, [y z] = [Net [EUR]]] FROM dbo.t WITH (NOLOCK) ORDER BY b OPTION (RECOMPILE)
--> x: dbo.t.a
--> y z: dbo.t.Net [EUR]
--> (rows): dbo.t.b

-- A date part and the type of CONVERT are no columns.
SELECT DATEADD(day, b, [day]) AS x, CONVERT(VARCHAR(10), a, 112) AS y, COUNT_BIG(*) AS n FROM t GROUP BY b, [day], a
--> x: dbo.t.b dbo.t.day
--> y: dbo.t.a
--> n:
--> (rows): dbo.t.a dbo.t.b dbo.t.day

-- APPLY sees the tables before it.
SELECT t.a, latest.f FROM t OUTER APPLY (SELECT TOP 1 f FROM v WHERE v.d = t.b ORDER BY f DESC) AS latest
--> a: dbo.t.a
--> f: dbo.v.f
--> (rows): dbo.t.b dbo.v.d dbo.v.f

-- The values of PIVOT are names.
SELECT p.[1] AS x FROM v PIVOT (SUM(f) FOR d IN ([1], [2])) AS p
--> x: dbo.v.f | dbo.v.d

-- OPENJSON makes the columns after WITH.
SELECT j.plan_name FROM t CROSS APPLY OPENJSON(c) WITH (plan_name VARCHAR(9) '$.plan') AS j
--> plan_name: dbo.t.c
--> (rows): dbo.t.c

-- FOR XML makes one text of its rows.
SELECT STUFF((SELECT ',' + e FROM u WHERE u.a = t.a FOR XML PATH('')), 1, 1, '') AS x FROM t
--> x: dbo.u.e | dbo.t.a dbo.u.a

-- An UPDATE's target may be an alias in its FROM.
UPDATE w SET w.f += u.a FROM v AS w JOIN u ON u.d = w.d
--> f: dbo.u.a dbo.v.f
--> (rows): dbo.u.d dbo.v.d

-- Statements need no semicolons, and data flows through variables and temporary tables.
DECLARE @top INT
SELECT @top = MAX(b) FROM t
SELECT a, d INTO #kept FROM u WHERE d < @top
IF EXISTS (SELECT 1 FROM t WHERE c = N'x')
    INSERT INTO v (d, f) SELECT d, a FROM #kept
--> d: dbo.u.d
--> f: dbo.u.a
--> (rows): dbo.t.b dbo.t.c dbo.u.d

-- A procedure lasts until GO, and constant SQL is read.
CREATE PROCEDURE dbo.load @n INT AS
BEGIN
    SET NOCOUNT ON
    DECLARE @rows TABLE (k INT)
    INSERT @rows SELECT a FROM t WHERE b > @n
    EXEC sp_executesql N'INSERT INTO v (d) SELECT d FROM u WHERE e = ''x'''
    INSERT v (f) SELECT k FROM @rows
END
GO
--> d: dbo.u.d
--> f: dbo.t.a
--> (rows): dbo.t.b dbo.u.e

-- SQL that is put together is reported.
DECLARE @sql NVARCHAR(MAX) = (SELECT MAX(c) FROM t)
EXEC (@sql)
--> (problems): unsupported-syntax

-- A driver's list of parameters comes before the query.
(@P1 int)SELECT a FROM t WHERE b = @P1
--> a: dbo.t.a
--> (rows): dbo.t.b

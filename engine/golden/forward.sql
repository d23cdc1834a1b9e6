SET XACT_ABORT, NOCOUNT, QUOTED_IDENTIFIER, ANSI_NULLS ON;
IF UNICODE(N'é') <> 233 THROW 50000, N'This script is UTF-8: use sqlcmd -f 65001.', 1;
SET CONTEXT_INFO 0x02;
BEGIN TRANSACTION;
SELECT object_id, N' NOCHECK CONSTRAINT ' AS to_pause,
    IIF(is_not_trusted = 1, N'', N' WITH CHECK') + N' CHECK CONSTRAINT ' AS to_resume
  INTO #paused FROM sys.foreign_keys WHERE is_disabled = 0
  UNION ALL SELECT object_id, N' DISABLE TRIGGER ', N' ENABLE TRIGGER '
  FROM sys.triggers WHERE is_disabled = 0 AND OBJECTPROPERTY(parent_id, 'IsUserTable') = 1;
DECLARE @to_pause nvarchar(max) = (
  SELECT N'ALTER TABLE ' + QUOTENAME(SCHEMA_NAME(o.schema_id)) + N'.'
    + QUOTENAME(OBJECT_NAME(o.parent_object_id)) + p.to_pause + QUOTENAME(o.name) + N';'
  FROM #paused AS p JOIN sys.objects AS o ON o.object_id = p.object_id
  FOR XML PATH(''), TYPE).value('.', 'nvarchar(max)');
EXEC (@to_pause);
-- Transaction #, committed # at #
DELETE FROM [dbo].[keyed] WHERE [id] = 1 AND [note] = CONCAT(N'it''s', CHAR(10), N'GO', CHAR(10), N'$', N'(x)') COLLATE Latin1_General_BIN2 AND CAST([shape] AS varbinary(max)) = 0x00000000010C000000000000F03F0000000000000040 AND [any] = CAST(CAST(5 AS int) AS sql_variant);
IF @@ROWCOUNT <> 1 THROW 50000, N'dbo.keyed at #: the row is not as the log shows it.', 1;
UPDATE [dbo].[keyed] SET [note] = N'c' WHERE [id] = 2 AND [note] = N'b' COLLATE Latin1_General_BIN2 AND [shape] IS NULL AND [any] IS NULL;
IF @@ROWCOUNT <> 1 THROW 50000, N'dbo.keyed at #: the row is not as the log shows it.', 1;
UPDATE TOP (1) [dbo].[heap] SET [n] = NULL WHERE [name] = N'twin' COLLATE Latin1_General_BIN2 AND DATALENGTH([name]) = 4 AND [n] = 0.5e0;
IF @@ROWCOUNT <> 1 THROW 50000, N'dbo.heap at #: the row is not as the log shows it.', 1;
INSERT INTO [dbo].[heap] ([name], [n]) VALUES ('new', 2e0);
-- Transaction #, committed # at #
UPDATE [dbo].[keyed] SET [note] = N'd' WHERE [id] = 2 AND [note] = N'c' COLLATE Latin1_General_BIN2 AND [shape] IS NULL AND [any] IS NULL;
IF @@ROWCOUNT <> 1 THROW 50000, N'dbo.keyed at #: the row is not as the log shows it.', 1;
SET IDENTITY_INSERT [dbo].[keyed] ON;
INSERT INTO [dbo].[keyed] ([id], [note], [shape], [any]) VALUES (3, N'unrelated', NULL, NULL);
-- Transaction #, committed # at #
SET IDENTITY_INSERT [dbo].[keyed] OFF;
ALTER TABLE [dbo].[heap] ADD [flag] bit NOT NULL DEFAULT 1 WITH VALUES;
SET CONTEXT_INFO 0x01;
GO
IF @@TRANCOUNT > 0 AND SUBSTRING(CONTEXT_INFO(), 1, 1) <> 0x01 ROLLBACK TRANSACTION;
SET CONTEXT_INFO 0x02;
GO
IF @@TRANCOUNT = 0 THROW 50000, N'An earlier batch failed; nothing was changed.', 1;
-- Transaction #, committed # at #
BEGIN TRY EXEC sp_rename N'[dbo].[heap]', N'pile', N'OBJECT'; END TRY BEGIN CATCH THROW; END CATCH;
SET CONTEXT_INFO 0x01;
GO
IF @@TRANCOUNT > 0 AND SUBSTRING(CONTEXT_INFO(), 1, 1) <> 0x01 ROLLBACK TRANSACTION;
SET CONTEXT_INFO 0x02;
GO
IF @@TRANCOUNT = 0 THROW 50000, N'An earlier batch failed; nothing was changed.', 1;
TRUNCATE TABLE [dbo].[keyed];
DECLARE @to_resume nvarchar(max) = (
  SELECT N'ALTER TABLE ' + QUOTENAME(SCHEMA_NAME(o.schema_id)) + N'.'
    + QUOTENAME(OBJECT_NAME(o.parent_object_id)) + p.to_resume + QUOTENAME(o.name) + N';'
  FROM #paused AS p JOIN sys.objects AS o ON o.object_id = p.object_id
  FOR XML PATH(''), TYPE).value('.', 'nvarchar(max)');
EXEC (@to_resume);
DROP TABLE #paused;
COMMIT TRANSACTION;

-- Undoes 1 transaction of the database sample.
-- Changed since, which can make the script stop and roll back:
--   dbo.keyed (id = 2): update by #, #
SET XACT_ABORT, NOCOUNT, QUOTED_IDENTIFIER, ANSI_NULLS ON;
IF UNICODE(N'é') <> 233 THROW 50000, N'This script is UTF-8: use sqlcmd -f 65001.', 1;
SET CONTEXT_INFO 0x02;
BEGIN TRANSACTION;
-- Transaction #, committed # at #
DELETE TOP (1) FROM [dbo].[heap] WHERE [name] = N'new' COLLATE Latin1_General_BIN2 AND DATALENGTH([name]) = 3 AND [n] = 2e0;
IF @@ROWCOUNT <> 1 THROW 50000, N'dbo.heap at #: the row is not as the log shows it.', 1;
UPDATE TOP (1) [dbo].[heap] SET [n] = 0.5e0 WHERE [name] = N'twin' COLLATE Latin1_General_BIN2 AND DATALENGTH([name]) = 4 AND [n] IS NULL;
IF @@ROWCOUNT <> 1 THROW 50000, N'dbo.heap at #: the row is not as the log shows it.', 1;
UPDATE [dbo].[keyed] SET [note] = N'b' WHERE [id] = 2 AND [note] = N'c' COLLATE Latin1_General_BIN2 AND [shape] IS NULL AND [any] IS NULL;
IF @@ROWCOUNT <> 1 THROW 50000, N'dbo.keyed at #: the row is not as the log shows it.', 1;
SET IDENTITY_INSERT [dbo].[keyed] ON;
INSERT INTO [dbo].[keyed] ([id], [note], [shape], [any]) VALUES (1, CONCAT(N'it''s', CHAR(10), N'GO', CHAR(10), N'$', N'(x)'), 0x00000000010C000000000000F03F0000000000000040, CAST(CAST(5 AS int) AS sql_variant));
SET IDENTITY_INSERT [dbo].[keyed] OFF;
COMMIT TRANSACTION;

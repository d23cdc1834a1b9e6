-- Undoes 1 transaction of the database sample.
-- The log shows no later change to these rows up to #.
SET XACT_ABORT, NOCOUNT, QUOTED_IDENTIFIER, ANSI_NULLS ON;
IF UNICODE(N'é') <> 233 THROW 50000, N'This script is UTF-8: use sqlcmd -f 65001.', 1;
SET CONTEXT_INFO 0x02;
BEGIN TRANSACTION;
-- Transaction #, committed # at #
-- Not scripted: collations, other indexes and constraints, triggers, permissions.
CREATE TABLE [dbo].[t] ([id] int NOT NULL, [v] varchar(900) NULL, CONSTRAINT [PK_t] PRIMARY KEY CLUSTERED ([id]));
SET CONTEXT_INFO 0x01;
GO
IF @@TRANCOUNT > 0 AND SUBSTRING(CONTEXT_INFO(), 1, 1) <> 0x01 ROLLBACK TRANSACTION;
SET CONTEXT_INFO 0x02;
GO
IF @@TRANCOUNT = 0 THROW 50000, N'An earlier batch failed; nothing was changed.', 1;
INSERT INTO [dbo].[t] ([id], [v]) VALUES (1, 'a');
INSERT INTO [dbo].[t] ([id], [v]) VALUES (2, 'b');
COMMIT TRANSACTION;

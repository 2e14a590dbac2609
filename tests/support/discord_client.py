"""discord.py as a bot on the fake, in an environment of its own: discord_client.py URL TOKEN BOT_ID."""

import io
import sys

import discord
import yarl

url, token, bot_id = sys.argv[1:]
discord.http.Route.BASE = f"{url}/api/v10"
discord.gateway.DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL(f"{url.replace('http', 'ws', 1)}/socket/{bot_id}")
intents = discord.Intents(guilds=True, messages=True, message_content=True)
client = discord.Client(intents=intents, allowed_mentions=discord.AllowedMentions.none(), guild_ready_timeout=0)


class Question(discord.ui.View):
    @discord.ui.button(label="Once", custom_id="/answer 1")
    async def once(self, interaction, button):
        await client.http.request(
            discord.http.Route("POST", f"/interactions/{interaction.id}/{interaction.token}/callback"), json={"type": 6}
        )
        await client.close()


@client.event
async def on_message(message):
    if message.author == client.user:
        return
    channel = await client.fetch_channel(message.channel.id)
    assert str(channel.id) in [each["id"] for each in await client.http.get_all_guild_channels(channel.guild.id)]
    assert not (await client.http.get_active_threads(channel.guild.id))["threads"]
    assert (await client.create_dm(message.author)).recipient == message.author
    await channel.typing()
    earlier = [each.content async for each in channel.history(after=discord.Object(1))]
    thread = await channel.get_partial_message(message.id).create_thread(name="Thread")
    file = message.attachments[0]
    await thread.send(file=discord.File(io.BytesIO(await file.read()), file.filename))
    await (await thread.send("gone")).delete()
    await (await thread.send("draft")).edit(content=" ".join(earlier), suppress=True)
    reference = message.to_reference(fail_if_not_exists=False)
    client.add_view(question := Question(timeout=None))  # The press can come before the answer to the send.
    await channel.send("Allow?", view=question, reference=reference, suppress_embeds=True)


client.run(token)
